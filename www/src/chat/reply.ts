// Draws one run of the tool loop as its events come.
import type { RunEvent, StopReason, ToolCall } from 'mcp-wasm-client';
import { fill, h, oncePerFrame, type Child } from '../ui/dom.ts';
import { markdown } from '../ui/markdown.ts';
import { duration } from '../ui/widgets.ts';
import { ToolCard } from './tool-card.ts';

const ENDINGS: Partial<Record<StopReason, string>> = {
  aborted: 'Stopped',
  max_steps: 'Stopped at the limit of steps',
  length: 'Cut off at the model’s limit of output',
  refusal: 'The model refused',
};

export class Reply {
  readonly signal: AbortSignal;
  readonly #parts = h('div', { class: 'stack' });
  readonly #footer = h('p', { class: 'hint working' }, 'Working…');
  readonly element = h('div', { class: 'stack' }, this.#parts, this.#footer);
  readonly #cards = new Map<string, ToolCard>();
  readonly #started = performance.now();
  readonly #tokens = { input: 0, output: 0 };
  /** The passage that is being written. */
  #passage?: { type: string; text: string; body: HTMLElement; paint(): void };

  constructor(signal: AbortSignal) {
    this.signal = signal;
  }

  #write(type: 'text' | 'reasoning', text: string): void {
    if (this.#passage?.type !== type) {
      this.#endPassage();
      // A screen reader waits for the end of a busy passage, and so doesn't repeat it at each piece.
      const body = h('div', { 'aria-busy': 'true' });
      const passage = { type, text: '', body, paint: oncePerFrame(() => fill(body, markdown(passage.text))) };
      const folded = () => h('details', { class: 'disclosure' }, h('summary', {}, 'Reasoning'), body);
      this.#parts.append(type === 'text' ? body : folded());
      this.#passage = passage;
    }
    this.#passage.text += text;
    this.#passage.paint();
  }

  #endPassage(): void {
    this.#passage?.body.removeAttribute('aria-busy');
    this.#passage = undefined;
  }

  cardFor(call: ToolCall): ToolCard {
    let card = this.#cards.get(call.id);
    if (!card) {
      this.#cards.set(call.id, (card = new ToolCard(call)));
      this.#parts.append(card.element);
      this.#endPassage();
    }
    return card;
  }

  show(event: RunEvent): void {
    switch (event.type) {
      case 'text':
      case 'reasoning':
        return this.#write(event.type, event.text);
      case 'tool_call':
        return void this.cardFor(event.call);
      case 'progress':
        return this.cardFor(event.call).showProgress(event.progress);
      case 'tool_result':
        this.cardFor(event.call).showOutcome(event, this.signal.aborted);
        // A model may use the id again in a later turn.
        return void this.#cards.delete(event.call.id);
      case 'retry':
        return this.#parts.append(
          h('p', { class: 'hint' }, `${event.message} Trying again in ${duration(event.delayMs)}.`),
        );
      case 'step':
        this.#tokens.input += event.usage.inputTokens;
        this.#tokens.output += event.usage.outputTokens;
    }
  }

  end(stopReason?: StopReason, failure?: Child): void {
    for (const card of this.#cards.values()) card.abandon();
    const { input, output } = this.#tokens;
    const tokens = input + output > 0 && `${input.toLocaleString('en')} tokens in, ${output.toLocaleString('en')} out`;
    const facts = [stopReason && ENDINGS[stopReason], tokens, duration(performance.now() - this.#started)];
    fill(this.element, this.#parts, failure, h('p', { class: 'hint' }, facts.filter(Boolean).join(' · ')));
    this.#endPassage();
  }
}
