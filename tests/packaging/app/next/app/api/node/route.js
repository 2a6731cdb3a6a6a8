import { exercise } from '../../../../exercise.js';

export const POST = async (request) => Response.json(await exercise(await request.text()));
