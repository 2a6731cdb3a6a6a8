// One request's run over the servers, as the events that the caller sees.
import {
  McpHub,
  anthropic,
  gemini,
  openai,
  type HubConfig,
  type RunInput,
  type Snapshot,
  type ToolCall,
} from 'mcp-wasm-client';
import { keep, type PausedRuns } from './paused-run.ts';

export interface Env {
  ACCESS_TOKEN?: string;
  /** `provider:name` */
  MODEL: string;
  MODEL_API_KEY?: string;
  MODEL_BASE_URL?: string;
  SERVERS: HubConfig;
  PAUSED_RUNS: PausedRuns;
  /** A service binding `MCP_BILLING` carries the requests of the server `billing`. */
  [binding: `MCP_${string}`]: { fetch?: typeof fetch } | undefined;
}

export interface Job {
  input: RunInput;
  /** The caller's answers, by call id. */
  decisions: Map<string, boolean>;
}

const PROVIDERS = new Map(Object.entries({ anthropic, gemini, openai }));

/** Plain data, which requests may share. With it, a warm request makes no handshake. */
let snapshot: Snapshot | undefined;

function modelOf(env: Env) {
  const [provider = '', ...name] = env.MODEL.split(':');
  const describe = PROVIDERS.get(provider);
  if (!describe) throw new Error('MODEL must start with anthropic:, openai: or gemini:.');
  return describe({ model: name.join(':'), apiKey: env.MODEL_API_KEY, baseUrl: env.MODEL_BASE_URL });
}

function bindingFor(env: Env, server: string) {
  const service = env[`MCP_${server.toUpperCase().replaceAll('-', '_')}`];
  return { fetch: service?.fetch?.bind(service) };
}

export async function* answer({ input, decisions }: Job, env: Env, signal: AbortSignal): AsyncGenerator<object> {
  const model = modelOf(env);
  const approve = ({ id, annotations }: ToolCall) =>
    decisions.get(id) ?? (annotations?.readOnlyHint === true || 'pause');
  const hub = await McpHub.connect(env.SERVERS, {
    variables: env,
    perServer: (name) => bindingFor(env, name),
    resume: snapshot,
    signal,
  });
  try {
    for await (const event of hub.stream(input, { model, approve, signal })) {
      if (event.type !== 'done') {
        yield event;
        continue;
      }
      snapshot = hub.snapshot();
      const { text, stopReason, usage, messages, pending } = event.result;
      const pendingIds = pending.map(({ id }) => id);
      const approval = pending.length ? await keep(env.PAUSED_RUNS, { version: 1, messages, pendingIds }) : undefined;
      yield { type: 'done', text, stopReason, usage, pending, approval };
    }
  } finally {
    await hub.close({ keepSession: true });
  }
}
