// Records what crosses the network, through the `fetch` option. Secrets are hidden before anything is kept.
import { messageOf } from '../ui/widgets.ts';
import { Redactor } from './secrets.ts';

export const MAX_EXCHANGES = 200;
const MAX_MESSAGE_CHARS = 16_000;
/** More is read than is kept, so that a secret across the cut is still recognized. */
const MAX_READ_CHARS = 2 * MAX_MESSAGE_CHARS;
const MAX_REPLIES = 50;

export interface Exchange {
  source: string;
  /** The JSON-RPC method and what it names, or else the HTTP method and path. */
  title: string;
  time: Date;
  request: string[];
  body?: string;
  response?: string[];
  status?: number;
  /** The latest messages of the reply, each with the time since the request. */
  replies: { afterMs: number; text: string }[];
  droppedReplies: number;
  /** Set once the exchange is over. */
  end?: { afterMs: number; note?: string };
}

/** Tells of each new or changed exchange, and of each line that a server logs. */
export const wire = {
  onExchange: (_exchange: Exchange): void => {},
  onNote: (_source: string, _level: string, _text: string): void => {},
};

function keepable(text: string, redactor: Redactor): string {
  const hidden = redactor.text(text.slice(0, MAX_READ_CHARS));
  return text.length > MAX_MESSAGE_CHARS ? `${hidden.slice(0, MAX_MESSAGE_CHARS)}… (cut short)` : hidden;
}

export const note = (source: string, level: string, text: string): void =>
  wire.onNote(source, level, keepable(text, new Redactor()));

function rpcTitle(body: string): string | undefined {
  try {
    const { jsonrpc, method, params } = JSON.parse(body);
    return jsonrpc && [method ?? 'answer', params?.name ?? params?.uri].filter(Boolean).join(' ').slice(0, 200);
  } catch {
    return undefined;
  }
}

class Recording {
  readonly #redactor = new Redactor();
  readonly #started = performance.now();
  readonly #decoder = new TextDecoder();
  readonly #exchange: Exchange;
  #isEventStream = false;
  #pending = '';

  constructor(source: string, url: string, { method = 'GET', headers: given, body }: RequestInit) {
    const redactor = this.#redactor;
    const headers = new Headers(given);
    const address = redactor.url(url);
    const request = [`${method} ${address}`, ...redactor.headers(headers)];
    const text = typeof body === 'string' || body instanceof URLSearchParams ? `${body}` : '';
    const isForm = headers.get('content-type')?.includes('x-www-form-urlencoded');
    this.#exchange = {
      source,
      title: redactor.text(rpcTitle(text) ?? `${method} ${address.replace(/^\w+:\/\/[^/]+/, '')}`),
      time: new Date(),
      request,
      body: keepable(isForm ? redactor.parameters(new URLSearchParams(text)) : text, redactor),
      replies: [],
      droppedReplies: 0,
    };
    wire.onExchange(this.#exchange);
  }

  respond({ status, headers }: Response): void {
    this.#isEventStream = headers.get('content-type')?.includes('text/event-stream') ?? false;
    wire.onExchange(Object.assign(this.#exchange, { status, response: this.#redactor.headers(headers) }));
  }

  receive(bytes: Uint8Array): void {
    const text = this.#pending + this.#decoder.decode(bytes, { stream: true });
    const events = this.#isEventStream ? text.split(/\r?\n\r?\n/) : [text];
    const rest = events.pop() ?? '';
    // The start is all that is shown, and the last characters may begin the blank line that ends an event.
    this.#pending = rest.length > MAX_READ_CHARS + 3 ? rest.slice(0, MAX_READ_CHARS) + rest.slice(-3) : rest;
    for (const event of events) this.#reply(event);
  }

  #reply(event: string): void {
    const data = event.split(/\r?\n/).filter((line) => line.startsWith('data:'));
    const text = this.#isEventStream ? data.map((line) => line.slice(5).trim()).join('\n') : event;
    if (!text) return;
    const { replies } = this.#exchange;
    replies.push({ afterMs: performance.now() - this.#started, text: keepable(text, this.#redactor) });
    this.#exchange.droppedReplies += replies.splice(0, replies.length - MAX_REPLIES).length;
    wire.onExchange(this.#exchange);
  }

  end(note?: string): void {
    if (this.#exchange.end) return;
    this.#reply(this.#pending);
    this.#exchange.end = { afterMs: performance.now() - this.#started, note: note && this.#redactor.text(note) };
    wire.onExchange(this.#exchange);
  }
}

/** The same response, with a body that is recorded as the client reads it. Cancelling it closes the connection. */
function tapped(response: Response, body: ReadableStream<Uint8Array>, recording: Recording): Response {
  const reader = body.getReader();
  const stream = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const { value } = await reader.read().catch((error) => {
        recording.end(messageOf(error));
        throw error;
      });
      if (value) recording.receive(value);
      else recording.end();
      return value ? controller.enqueue(value) : controller.close();
    },
    cancel(reason) {
      recording.end();
      return reader.cancel(reason);
    },
  });
  const { url, redirected, type } = response;
  const kept = { url: { value: url }, redirected: { value: redirected }, type: { value: type } };
  return Object.defineProperties(new Response(stream, response), kept);
}

const STATUSES_WITHOUT_BODY = [204, 205, 304];

export const loggedFetch =
  (source: string) =>
  async (url: string, init: RequestInit = {}): Promise<Response> => {
    const recording = new Recording(source, url, init);
    init.signal?.addEventListener('abort', () => recording.end(), { once: true });
    try {
      const response = await fetch(url, init);
      recording.respond(response);
      if (response.body && !STATUSES_WITHOUT_BODY.includes(response.status))
        return tapped(response, response.body, recording);
      recording.end();
      return response;
    } catch (error) {
      recording.end(messageOf(error));
      throw error;
    }
  };
