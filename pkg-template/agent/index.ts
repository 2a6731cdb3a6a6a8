export {
  aiSdkTools,
  langChainTools,
  type AdapterOptions,
  type AiSdkTool,
  type LangChainToolFactory,
} from './adapters.js';
export { toolResultMessages, toolsFor, type Api, type CallWithResult, type OfferedTools } from './convert.js';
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
