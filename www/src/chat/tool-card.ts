// One call that the model asked for, from its approval to its result.
import type { Progress, ToolCall, ToolOutcome } from 'mcp-wasm-client';
import { compactJsonBlock } from '../ui/code.ts';
import { toolResultView } from '../ui/content.ts';
import { fill, h, type Child } from '../ui/dom.ts';
import { icon } from '../ui/icons.ts';
import { progressBar } from '../ui/progress.ts';
import { badge, button, type Tone } from '../ui/widgets.ts';

export class ToolCard {
  readonly element: HTMLElement;
  readonly #status = h('span', { class: 'row' });
  readonly #body = h('div', { class: 'stack' });
  readonly #progress = progressBar();
  #isOver = false;

  constructor({ name, arguments: args, annotations }: ToolCall) {
    const warning = annotations?.destructiveHint && badge('destructive', 'bad');
    const heading = h('div', { class: 'row' }, icon('tool'), h('code', {}, name), warning, this.#status);
    const attributes = { class: 'card stack', role: 'group', 'aria-label': `Call of ${name}`, tabindex: -1 };
    this.element = h('div', attributes, heading, Object.keys(args).length > 0 && compactJsonBlock(args), this.#body);
    this.#show('running', 'plain');
  }

  #show(status: string, tone: Tone, body?: Child): void {
    if (this.#isOver) return;
    if (this.#body.contains(document.activeElement)) this.element.focus({ preventScroll: true });
    this.element.dataset.tone = tone;
    fill(this.#status, badge(status, tone));
    fill(this.#body, body);
  }

  #end(status: string, tone: Tone, body?: Child): void {
    this.#show(status, tone, body);
    this.#isOver = true;
  }

  askApproval(): Promise<boolean> {
    return new Promise((resolve) => {
      const approve = () => {
        this.#show('running', 'plain');
        resolve(true);
      };
      const deny = () => {
        this.#end('denied', 'plain');
        resolve(false);
      };
      const buttons = h('div', { class: 'row' }, button('Approve', approve, 'primary'), button('Deny', deny));
      this.#show('needs approval', 'warn', buttons);
    });
  }

  showProgress(progress: Progress): void {
    this.#progress.show(progress);
    if (!this.#progress.element.isConnected) this.#show('running', 'plain', this.#progress.element);
  }

  showOutcome({ result }: ToolOutcome, wasStopped: boolean): void {
    const view = toolResultView(result);
    if (!result.isError) this.#end('done', 'good', view);
    else if (wasStopped) this.#end('stopped', 'plain', view);
    else this.#end('failed', 'bad', view);
  }

  /** Does nothing if the call is over. */
  abandon(): void {
    this.#end('stopped', 'plain');
  }
}
