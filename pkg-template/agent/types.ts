import type { Awaitable, HandlerContext } from '../boundary.js';
import type { McpErrorCode } from '../errors.js';
import type * as mcp from '../types.js';
import type { Model } from './models.js';

export interface SystemMessage {
  role: 'system';
  content: string;
}

export interface UserMessage {
  role: 'user';
  content: string | mcp.Content | mcp.Content[];
}

export interface AssistantMessage {
  role: 'assistant';
  version?: 1;
  content: string;
  /** `arguments` is JSON text, as the model wrote it. */
  toolCalls?: { id: string; name: string; arguments: string }[];
  /** The turn in its provider's own form. It is sent in place of `content`, so delete it if you edit that. */
  native?: mcp.JsonObject;
}

export interface ToolMessage {
  role: 'tool';
  version?: 1;
  toolCallId: string;
  name: string;
  /** What the model sees of the result. */
  content: (mcp.TextContent | mcp.MediaContent)[];
  isError?: boolean;
}

/** Plain JSON, which any model can take up. */
export type Message = SystemMessage | UserMessage | AssistantMessage | ToolMessage;

/** A prompt, the messages so far, or the messages of a server's prompt. */
export type RunInput = string | readonly (Message | mcp.GetPromptResult['messages'][number])[];

/** A call that a model asked for, under the tool's real name. */
export interface ToolCall {
  id: string;
  name: string;
  /** Empty if the model's were no JSON object. */
  arguments: mcp.JsonObject;
  annotations?: mcp.ToolAnnotations;
}

/** A call with its whole result. */
export interface ToolOutcome {
  call: ToolCall;
  result: mcp.CallToolResult;
  /** Why the call failed, if `callTool` would have rejected. */
  error?: { code: McpErrorCode; message: string; authorizationUrl?: string; outcomeUnknown?: true };
}

export interface Usage {
  /** All input, cached or not. */
  inputTokens: number;
  /** All output, reasoning included. */
  outputTokens: number;
  /** The part of the input that was read from the provider's cache. */
  cachedInputTokens: number;
}

export type StopReason = 'done' | 'max_steps' | 'length' | 'refusal' | 'needs_approval' | 'aborted';

export interface RunResult {
  /** The text of the model's last turn. */
  text: string;
  /** The whole history, valid to pass back however the run ended. */
  messages: Message[];
  stopReason: StopReason;
  usage: Usage;
  /** How many turns the model took. */
  steps: number;
  /** This run's results, untrimmed, in the order that they came. */
  toolResults: ToolOutcome[];
  /** The calls that wait for approval, or behind one that does. */
  pending: ToolCall[];
}

export type RunEvent =
  | { type: 'text'; text: string }
  | { type: 'reasoning'; text: string }
  | { type: 'step'; usage: Usage }
  | { type: 'tool_call'; call: ToolCall }
  | { type: 'progress'; call: ToolCall; progress: mcp.Progress }
  | ({ type: 'tool_result' } & ToolOutcome)
  | { type: 'retry'; delayMs: number; message: string }
  | { type: 'done'; result: RunResult };

/** A function that is offered beside the servers' tools. */
export interface LocalTool {
  name: string;
  description?: string;
  /** It is shown to the model. The arguments are not checked against it. */
  inputSchema?: mcp.JsonSchema;
  annotations?: mcp.ToolAnnotations;
  /** Gives a string, a whole tool result, or any other JSON. What it throws goes to the model as an error. */
  execute(args: mcp.JsonObject, context: HandlerContext): unknown;
}

export interface RunOptions {
  model: Model;
  system?: string;
  /** Which of the servers' tools to offer. All by default. */
  tools?: readonly string[] | ((tool: mcp.Tool) => Awaitable<boolean | undefined>);
  localTools?: readonly LocalTool[];
  /** The most turns that the model may take, 20 by default. */
  maxSteps?: number;
  /** How much of one result's text the model sees, 100,000 by default. */
  maxResultChars?: number;
  /** Runs all the calls of a turn together, and not only the read-only ones. */
  parallel?: boolean;
  /** Decides on each call. Without it, tools that are marked destructive pause and the others run. */
  approve?: (call: ToolCall, context: HandlerContext) => Awaitable<boolean | 'pause'>;
  /** Ends the run with `aborted`, and cancels its work on the server. */
  signal?: AbortSignal;
  onEvent?: (event: RunEvent) => void;
}

declare module '../errors.js' {
  interface McpError {
    /** When a run failed, its history so far, which is valid to run again. */
    readonly messages?: Message[];
    /** When a run failed, the results that it had. */
    readonly toolResults?: ToolOutcome[];
  }
}
