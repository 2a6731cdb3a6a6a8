import { exercise } from '../exercise.js';

export default { fetch: async (request) => Response.json(await exercise(await request.text())) };
