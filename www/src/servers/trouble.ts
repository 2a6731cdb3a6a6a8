// What to show in place of a server that does not work.
import { McpError } from 'mcp-wasm-client';
import { h } from '../ui/dom.ts';
import { icon } from '../ui/icons.ts';
import { button, emptyState, errorBox } from '../ui/widgets.ts';
import { openServerDialog } from './dialog.ts';
import type { Server } from './server.ts';
import { logIn } from './servers.ts';

export function troubleView(server: Server, title: string, error: unknown): HTMLElement {
  const remedy =
    error instanceof McpError && error.code === 'unauthorized'
      ? button('Log in with OAuth', () => logIn(server), 'primary')
      : button([icon('retry'), 'Try again'], () => server.connect(), 'primary');
  const actions = h(
    'div',
    { class: 'row' },
    remedy,
    button('Edit settings', () => openServerDialog(server)),
  );
  return emptyState('server', title, errorBox(error), actions);
}
