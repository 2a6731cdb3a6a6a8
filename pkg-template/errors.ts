import type { CallToolResult } from './types.js';

export type McpErrorCode =
  | 'connection'
  | 'cors'
  | 'http'
  | 'server'
  | 'protocol'
  | 'invalid_output'
  | 'unauthorized'
  | 'timeout'
  | 'closed'
  | 'too_large'
  | 'config'
  | 'model'
  | 'internal';

const FIELDS = [
  'status',
  'rpcCode',
  'data',
  'result',
  'retryAfterMs',
  'outcomeUnknown',
  'authorizationUrl',
  'messages',
  'toolResults',
];

/** Every failure of this package, but for an abort, which rejects with the signal's reason. */
export class McpError extends Error {
  override readonly name = 'McpError';
  readonly code: McpErrorCode;
  /** The HTTP status. */
  declare readonly status?: number;
  /** The code of a JSON-RPC error. */
  declare readonly rpcCode?: number;
  /** The data of a JSON-RPC error. */
  declare readonly data?: unknown;
  /** For `invalid_output`, the result all the same. */
  declare readonly result?: CallToolResult;
  /** The wait that the server asked for. */
  declare readonly retryAfterMs?: number;
  /** A request that changes things may have run, so it was not sent again. */
  declare readonly outcomeUnknown?: true;
  /** For `unauthorized`, where a person can log in. */
  declare readonly authorizationUrl?: string;

  constructor(code: McpErrorCode, message: string, details: Record<string, unknown> = {}) {
    super(message, 'cause' in details ? { cause: details.cause } : undefined);
    this.code = code;
    for (const field of FIELDS) if (field in details) Object.assign(this, { [field]: details[field] });
  }
}
