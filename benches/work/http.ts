import type { RequestListener } from 'node:http';
import { listen } from '../../examples/demo/server.ts';

/** A server that never drops an idle connection: a process that is busy being timed would notice too late, and fail. */
export const listenPatiently = (listener: RequestListener) =>
  listen((request, response) => {
    const { socket } = request;
    response.on('finish', () => socket.setTimeout(0));
    listener(request, response);
  });
