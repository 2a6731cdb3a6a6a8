// The demo server over standard input and output.
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { demoServer, starterDocuments } from './tools.ts';

const documents = starterDocuments();
serveStdio(() => demoServer(documents));
