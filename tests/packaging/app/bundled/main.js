import { ask } from '../check.js';
import { exercise } from '../exercise.js';

globalThis.places = {
  page: exercise,
  worker: (url) => ask(new Worker(new URL('./worker.js', import.meta.url), { type: 'module' }), url),
};
