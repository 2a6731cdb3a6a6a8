import { h, uniqueId, type Child } from './dom.ts';

export interface Tab {
  label: Child;
  panel: HTMLElement;
}

/** A row of tabs, moved through with the arrow keys. Each panel stays alive while it is hidden. */
export function tabs(name: string, items: Tab[]): { list: HTMLElement; show(index: number): void } {
  const buttons = items.map(({ label, panel }, index) => {
    const id = uniqueId();
    Object.assign(panel, { id: `${id}-panel`, role: 'tabpanel' }).setAttribute('aria-labelledby', id);
    return h(
      'button',
      { id, type: 'button', role: 'tab', 'aria-controls': panel.id, onclick: () => show(index) },
      label,
    );
  });
  let shown = 0;

  function show(index: number): void {
    shown = index;
    items.forEach(({ panel }, each) => (panel.hidden = each !== index));
    buttons.forEach((tab, each) =>
      Object.assign(tab, { ariaSelected: each === index, tabIndex: each === index ? 0 : -1 }),
    );
  }

  function onkeydown(event: KeyboardEvent): void {
    const target = { ArrowLeft: shown - 1, ArrowRight: shown + 1, Home: 0, End: -1 }[event.key];
    if (target === undefined) return;
    event.preventDefault();
    show((target + items.length) % items.length);
    buttons[shown]?.focus();
  }

  show(0);
  return { list: h('div', { class: 'tabs', role: 'tablist', 'aria-label': name, onkeydown }, buttons), show };
}
