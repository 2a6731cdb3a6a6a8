export { anthropic, gemini, openai } from './models.js';
export type {
  Model,
  ModelContext,
  ModelFunction,
  ModelReply,
  ModelRequest,
  OpenAiOptions,
  Provider,
  ProviderOptions,
} from './models.js';
export type * from './types.js';
