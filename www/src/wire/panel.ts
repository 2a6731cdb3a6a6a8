// The wire log, docked under the workspace.
import { codeBlock, jsonBlock, textBlock } from '../ui/code.ts';
import { fill, followingEnd, h, oncePerFrame, type Child } from '../ui/dom.ts';
import { icon } from '../ui/icons.ts';
import { badge, button, duration } from '../ui/widgets.ts';
import { MAX_EXCHANGES, wire, type Exchange } from './log.ts';

function message(text: string): HTMLElement {
  try {
    const value = JSON.parse(text);
    // Indented only if that changes nothing else, such as a large number.
    if (JSON.stringify(value) === text) return jsonBlock(value);
  } catch {
    // Not JSON, or cut short.
  }
  return textBlock(text);
}

function statusBadge({ status, end }: Exchange): HTMLElement {
  if (status) return badge(`${status}`, status < 400 ? 'good' : 'bad');
  if (status === 0) return badge('opaque');
  return end ? badge(end.note ? 'failed' : 'cancelled', end.note ? 'bad' : 'plain') : badge('waiting');
}

const columns = (time: Date, source: string, title: string, status: Child, timing = '') => [
  h('time', {}, time.toLocaleTimeString('en-GB')),
  h('span', { class: 'source' }, source),
  h('span', { class: 'title' }, title),
  status,
  h('span', { class: 'timing' }, timing),
];

function exchangeDetails({ request, body, response, replies, droppedReplies, end }: Exchange): Child {
  const caption = (text: string) => h('p', { class: 'hint' }, text);
  return [
    h('div', { class: 'stack' }, caption('Request'), codeBlock(request.join('\n')), body && message(body)),
    h(
      'div',
      { class: 'stack' },
      caption('Response'),
      !!response?.length && codeBlock(response.join('\n')),
      droppedReplies > 0 && caption(`${droppedReplies} earlier messages are not kept`),
      replies.map(({ afterMs, text }) => [caption(`After ${duration(afterMs)}`), message(text)]),
      end?.note && h('p', { class: 'problem' }, end.note),
    ),
  ];
}

/** A row that opens. Gives the element, and the function that brings it up to date. */
function row(summarize: () => Child, detail: () => Child): [HTMLElement, () => void] {
  const [summary, body] = [h('summary', {}, summarize()), h('div', { class: 'exchange' })];
  const update = oncePerFrame(() => {
    fill(summary, summarize());
    fill(body, element.open && detail());
  });
  const ontoggle = () => {
    update();
    if (element.open) requestAnimationFrame(() => element.scrollIntoView({ block: 'nearest' }));
  };
  const element = h('details', { ontoggle }, summary, body);
  return [element, update];
}

export function wirePanel(): HTMLElement {
  const updates = new WeakMap<Exchange, () => void>();
  const rows = h('div', { class: 'wire-rows', id: 'wire-rows' });
  const count = badge('0');

  function append(element: HTMLElement): void {
    followingEnd(rows, () => {
      rows.append(element);
      if (rows.childElementCount > MAX_EXCHANGES) rows.firstElementChild?.remove();
    });
    count.textContent = `${rows.childElementCount}`;
  }

  wire.onExchange = (exchange) => {
    const known = updates.get(exchange);
    if (known) return known();
    const timing = () => (exchange.end ? duration(exchange.end.afterMs) : 'open');
    const [element, update] = row(
      () => columns(exchange.time, exchange.source, exchange.title, statusBadge(exchange), timing()),
      () => exchangeDetails(exchange),
    );
    updates.set(exchange, update);
    append(element);
  };
  wire.onNote = (source, level, text) => {
    const summary = columns(new Date(), source, text, badge(level, 'warn'));
    append(
      row(
        () => summary,
        () => message(text),
      )[0],
    );
  };

  function show(isOpen: boolean): void {
    rows.hidden = !isOpen;
    toggle.ariaExpanded = `${isOpen}`;
    rows.scrollTop = rows.scrollHeight;
  }

  function clear(): void {
    fill(rows);
    count.textContent = '0';
  }

  const toggle = button([icon('wire'), 'Wire log', count], () => show(rows.hidden === true), 'quiet');
  toggle.setAttribute('aria-controls', rows.id);
  show(matchMedia('(min-width: 900px) and (min-height: 700px)').matches);
  const bar = h(
    'div',
    { class: 'row' },
    toggle,
    h('span', { class: 'hint grow' }, 'Secrets are hidden'),
    button('Clear', clear, 'quiet'),
  );
  return h('section', { class: 'wire', 'aria-label': 'Wire log' }, bar, rows);
}
