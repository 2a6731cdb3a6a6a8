// The dialog that adds servers, or changes one.
import { fill, h } from '../ui/dom.ts';
import { tabs } from '../ui/tabs.ts';
import { checkbox, errorBox, form, openDialog, submitButton } from '../ui/widgets.ts';
import { addressForm, configForm, type EntryForm } from './entry-forms.ts';
import type { Server } from './server.ts';
import { addServers, removeServer } from './servers.ts';

export function openServerDialog(replaced?: Server): void {
  function panel({ fields, read }: EntryForm): HTMLElement {
    const [keepLabel, keep] = checkbox('Keep in this browser, with any keys, unencrypted', replaced?.settings.isKept);
    const problem = h('div', { class: 'slot' });
    const submit = async () => {
      fill(problem);
      try {
        const list = await read();
        if (!list.length || !dialog.open) return;
        dialog.close();
        if (replaced) removeServer(replaced);
        addServers(list.map((settings) => ({ ...settings, isKept: keep.checked })));
      } catch (error) {
        fill(problem, errorBox(error));
      }
    };
    return h(
      'div',
      {},
      form(submit, fields, keepLabel, problem, h('div', { class: 'row end' }, submitButton('Connect'))),
    );
  }

  const ways = [
    { label: 'By URL', panel: panel(addressForm(replaced?.settings)) },
    ...(replaced ? [] : [{ label: 'Paste a config', panel: panel(configForm()) }]),
  ];
  const panels = ways.map((way) => way.panel);
  const dialog = openDialog(
    replaced ? 'Edit server' : 'Add server',
    !replaced && tabs('Ways to add', ways).list,
    panels,
  );
}
