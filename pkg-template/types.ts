// The protocol's objects. Fields that a server adds are kept, so each type is open.

export type JsonObject = Record<string, unknown>;
export type ProtocolVersion = '2024-11-05' | '2025-03-26' | '2025-06-18' | '2025-11-25' | '2026-07-28';
export type LogLevel = 'debug' | 'info' | 'notice' | 'warning' | 'error' | 'critical' | 'alert' | 'emergency';
export type Role = 'user' | 'assistant';

interface Open {
  _meta?: JsonObject;
  [field: string]: unknown;
}

interface Named extends Open {
  name: string;
  title?: string;
  description?: string;
  icons?: { src: string; mimeType?: string; sizes?: string[]; theme?: 'light' | 'dark' }[];
}

export interface JsonSchema {
  type?: string | string[];
  title?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  properties?: Record<string, JsonSchema>;
  required?: string[];
  [keyword: string]: unknown;
}

export interface Implementation extends Named {
  version: string;
}

export interface ServerCapabilities extends Open {
  tools?: { listChanged?: boolean };
  prompts?: { listChanged?: boolean };
  resources?: { listChanged?: boolean; subscribe?: boolean };
  logging?: JsonObject;
  completions?: JsonObject;
  extensions?: Record<string, JsonObject>;
}

export interface ToolAnnotations {
  title?: string;
  readOnlyHint?: boolean;
  destructiveHint?: boolean;
  idempotentHint?: boolean;
  openWorldHint?: boolean;
}

export interface Tool extends Named {
  inputSchema: JsonSchema;
  outputSchema?: JsonSchema;
  annotations?: ToolAnnotations;
}

export interface Resource extends Named {
  uri: string;
  mimeType?: string;
  size?: number;
}

export interface ResourceTemplate extends Named {
  uriTemplate: string;
  mimeType?: string;
}

/** It has either `text`, or `blob` in base64. */
export interface ResourceContents extends Open {
  uri: string;
  mimeType?: string;
  text?: string;
  blob?: string;
}

export interface Prompt extends Named {
  arguments?: (Named & { required?: boolean })[];
}

export interface TextContent extends Open {
  type: 'text';
  text: string;
}

export interface MediaContent extends Open {
  type: 'image' | 'audio';
  /** Base64. */
  data: string;
  mimeType: string;
}

export interface ResourceLink extends Resource {
  type: 'resource_link';
}

export interface EmbeddedResource extends Open {
  type: 'resource';
  resource: ResourceContents;
}

/** A server may send types besides these; they are passed on as they are. */
export type Content = TextContent | MediaContent | ResourceLink | EmbeddedResource;

export interface CallToolResult extends Open {
  content: Content[];
  structuredContent?: unknown;
  isError?: boolean;
}

export interface ReadResourceResult extends Open {
  contents: ResourceContents[];
}

export interface GetPromptResult extends Open {
  description?: string;
  messages: { role: Role; content: Content }[];
}

export interface CompleteParams {
  ref: { type: 'ref/prompt'; name: string } | { type: 'ref/resource'; uri: string };
  argument: { name: string; value: string };
  context?: { arguments?: Record<string, string> };
}

export interface CompleteResult extends Open {
  completion: { values: string[]; total?: number; hasMore?: boolean };
}

export interface Progress extends Open {
  progress: number;
  total?: number;
  message?: string;
}

export interface LogMessage extends Open {
  level: LogLevel;
  logger?: string;
  data: unknown;
}

export type ElicitRequest = Open & { message: string } & (
    { mode?: 'form'; requestedSchema: JsonSchema } | { mode: 'url'; url: string }
  );

export interface ElicitResult {
  action: 'accept' | 'decline' | 'cancel';
  content?: JsonObject;
}

export type SampleContent = TextContent | MediaContent | (Open & { type: 'tool_use' | 'tool_result' });

export interface SampleRequest extends Open {
  messages: { role: Role; content: SampleContent | SampleContent[] }[];
  maxTokens: number;
  systemPrompt?: string;
}

export interface SampleResult extends Open {
  role: Role;
  content: SampleContent | SampleContent[];
  model: string;
  stopReason?: string;
}

export interface Root {
  uri: string;
  name?: string;
}
