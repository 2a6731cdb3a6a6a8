import type { Progress } from 'mcp-wasm-client';
import { h } from './dom.ts';

/** A bar that is indeterminate until it is told a total. */
export function progressBar(): { element: HTMLElement; show(progress: Progress): void } {
  const bar = h('progress', { 'aria-label': 'Progress' });
  const caption = h('span', { class: 'hint' }, 'Waiting for the server…');
  const show = ({ progress, total, message }: Progress) => {
    if (total) Object.assign(bar, { max: total, value: progress });
    caption.textContent = [message, total ? `${progress} of ${total}` : `${progress}`].filter(Boolean).join(' · ');
  };
  return { element: h('div', { class: 'progress' }, bar, caption), show };
}
