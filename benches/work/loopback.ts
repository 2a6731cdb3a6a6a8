// The canned servers over HTTP, as a process of their own. It tells its parent the address.
import { text } from 'node:stream/consumers';
import { listenPatiently } from './http.ts';
import { respond } from './server.ts';

const CORS = {
  'access-control-allow-origin': '*',
  'access-control-allow-headers': '*, authorization',
  'access-control-max-age': '7200',
};

const { url } = await listenPatiently(async (request, response) => {
  if (request.method === 'OPTIONS') return void response.writeHead(204, CORS).end();
  const authorization = () => request.headers.authorization ?? null;
  const address = `http://${request.headers.host}${request.url}`;
  const { status, type, chunks } = respond(request.method!, address, await text(request), authorization);
  response.writeHead(status, { 'content-type': type, 'access-control-allow-origin': '*' });
  for (const chunk of chunks) response.write(chunk);
  response.end();
});
process.send!(url);
process.on('disconnect', () => process.exit());
