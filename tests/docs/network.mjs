// Loaded before each example. It stands in for the hosts that the docs name, and refuses any other.
import { streamed, streams } from '../agent/support.mjs';

const realFetch = globalThis.fetch;
const PROVIDERS = {
  'api.anthropic.com': 'anthropic',
  'api.openai.com': 'responses',
  'generativelanguage.googleapis.com': 'gemini',
};

globalThis.fetch = async (url, init) => {
  const { hostname } = new URL(url);
  if (hostname in PROVIDERS) return streamed(streams[PROVIDERS[hostname]]({ text: 'It is 180.' }));
  if (hostname === 'example.com') return realFetch(process.env.DEMO_URL, init);
  throw new Error(`An example reached for ${url}`);
};
