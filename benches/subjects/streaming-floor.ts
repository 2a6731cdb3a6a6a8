// The floor again, decoding a body piece by piece. For a large one that is the faster way in some runtimes.
import { connect as connectFloor } from './floor.ts';
import type { Settings } from './subject.ts';

async function read(response: Response): Promise<string> {
  const [reader, decoder] = [response.body!.getReader(), new TextDecoder()];
  let text = '';
  for (let next; (next = await reader.read()).value;) text += decoder.decode(next.value, { stream: true });
  return text;
}

export const connect = (settings: Settings) => connectFloor(settings, read);
