// Chat: a conversation with a model that can call the tools of every connected server.
import { McpError, McpHub, type Message, type Model, type ToolCall } from 'mcp-wasm-client';
import { growingText } from '../forms/inputs.ts';
import { fill, h } from '../ui/dom.ts';
import { icon } from '../ui/icons.ts';
import { button, emptyState, errorBox, form, labelled, select, submitButton } from '../ui/widgets.ts';
import { note } from '../wire/log.ts';
import { modelSettings } from './model.ts';
import { toolOffer } from './offer.ts';
import { Reply } from './reply.ts';

const ASKING = { changes: 'Unless a tool is read-only', always: 'For every call', never: 'Never' };

function chatSettings() {
  const [models, offer] = [modelSettings(), toolOffer()];
  const asking = select(ASKING);
  const system = h('textarea', { rows: 2, placeholder: 'None' });
  const element = h(
    'section',
    { class: 'settings stack', 'aria-label': 'Chat settings' },
    models.element,
    labelled('System prompt', system),
    labelled('Ask for approval', asking),
    offer.element,
  );
  const needsApproval = ({ annotations }: ToolCall) =>
    asking.value === 'always' ||
    (asking.value === 'changes' && (annotations?.readOnlyHint !== true || annotations.destructiveHint === true));
  return { element, offer, model: models.model, system: () => system.value.trim() || undefined, needsApproval };
}

/** Keeps `scroller` at its end as `content` grows, unless the reader has scrolled up. */
function stickToEnd(scroller: HTMLElement, content: HTMLElement): void {
  let lastHeight = 0;
  new ResizeObserver(() => {
    if (scroller.scrollTop + scroller.clientHeight > lastHeight - 48) scroller.scrollTop = scroller.scrollHeight;
    lastHeight = scroller.scrollHeight;
  }).observe(content);
}

export function chatView(): HTMLElement {
  const settings = chatSettings();
  const welcome = emptyState(
    'chat',
    'Let a model use the tools',
    h(
      'p',
      {},
      'Choose a provider, or a model on your own machine, which needs no key. A key goes only to its provider, and stays in memory unless you choose to keep it.',
    ),
  );
  const transcript = h('div', { class: 'transcript', role: 'log', 'aria-label': 'Conversation' }, welcome);
  const scroller = h('div', { class: 'scroller', tabindex: 0 }, transcript);
  const input = growingText({ 'aria-label': 'Message', placeholder: 'Message the model' });
  const send = submitButton([icon('send'), 'Send']);
  const stop = button([icon('stop'), 'Stop'], () => running?.abort());
  /** Replaced as a whole by a new chat, so that a run that ends late can't bring the old one back. */
  let conversation: { messages: Message[] } = { messages: [] };
  let running: AbortController | undefined;

  function setRunning(controller: AbortController | undefined): void {
    running = controller;
    if (document.activeElement === stop || document.activeElement === send) input.focus();
    [send.hidden, stop.hidden] = [!!controller, !controller];
  }

  async function answer(model: Model, reply: Reply): Promise<void> {
    const own = conversation;
    let hub: McpHub | undefined;
    try {
      const onWarning = (message: string) => note('chat', 'warning', message);
      const { clients, includes } = settings.offer.current();
      hub = await McpHub.connect({ mcpServers: clients }, { onWarning });
      const { messages, stopReason } = await hub.run(own.messages, {
        model,
        signal: reply.signal,
        system: settings.system(),
        tools: includes,
        approve: (call) => !settings.needsApproval(call) || reply.cardFor(call).askApproval(),
        onEvent: (event) => reply.show(event),
      });
      own.messages = messages;
      reply.end(stopReason);
    } catch (error) {
      if (error instanceof McpError && error.messages) own.messages = error.messages;
      reply.end(undefined, errorBox(error));
    }
    await hub?.close();
  }

  async function submit(): Promise<void> {
    const text = input.value.trim();
    const model = text && !running && settings.model();
    if (!model) return;
    const controller = new AbortController();
    const reply = new Reply(controller.signal);
    conversation.messages.push({ role: 'user', content: text });
    input.value = '';
    welcome.remove();
    transcript.append(h('p', { class: 'said plain-text' }, text), reply.element);
    scroller.scrollTop = scroller.scrollHeight;
    setRunning(controller);
    await answer(model, reply);
    setRunning(undefined);
  }

  function startOver(): void {
    running?.abort();
    conversation = { messages: [] };
    fill(transcript, welcome);
    input.focus();
  }

  setRunning(undefined);
  stickToEnd(scroller, transcript);
  const composer = form(
    submit,
    h('div', { class: 'composer' }, input, button('New chat', startOver, 'quiet'), send, stop),
  );
  return h('div', { class: 'panel chat' }, h('div', { class: 'conversation' }, scroller, composer), settings.element);
}
