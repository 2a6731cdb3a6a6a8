// What the demo server offers, on the official SDK.
import { setTimeout as sleep } from 'node:timers/promises';
import { crc32, deflateSync } from 'node:zlib';
import {
  McpServer,
  ResourceTemplate,
  acceptedContent,
  completable,
  inputRequired,
  inputResponse,
} from '@modelcontextprotocol/server';
import { z } from 'zod';

export const starterDocuments = (): Map<string, string> =>
  new Map([
    ['welcome', '# Welcome\n\nThese documents live in the demo server. Read, edit or delete them.'],
    ['shopping', '- flour\n- lemons\n- olive oil'],
    ['haiku', 'Small module wakes up\nbefore the page has finished\nclearing its long throat'],
  ]);

const say = (text: string) => ({ content: [{ type: 'text' as const, text }] });
const readOnly = { readOnlyHint: true };

/** A PNG of rings in one colour. */
function rings(size: number, color: string): string {
  const rgb = [1, 3, 5].map((start) => parseInt(color.slice(start, start + 2), 16));
  const rows = Array.from({ length: size }, (_, y) => {
    const shade = (x: number) => 0.6 + 0.4 * Math.cos(Math.hypot(x - size / 2, y - size / 2) / 4);
    return Buffer.from([0, ...Array.from({ length: size }, (_, x) => rgb.map((value) => value * shade(x))).flat()]);
  });
  const uint32 = (value: number) => Buffer.from([value >>> 24, value >>> 16, value >>> 8, value]);
  const chunk = (type: string, data: Buffer) => {
    const body = Buffer.concat([Buffer.from(type), data]);
    return Buffer.concat([uint32(data.length), body, uint32(crc32(body))]);
  };
  return Buffer.concat([
    Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'),
    chunk('IHDR', Buffer.concat([uint32(size), uint32(size), Buffer.from([8, 2, 0, 0, 0])])),
    chunk('IDAT', deflateSync(Buffer.concat(rows))),
    chunk('IEND', Buffer.alloc(0)),
  ]).toString('base64');
}

function addToys(server: McpServer): void {
  const operands = z.object({ a: z.number(), b: z.number() });
  server.registerTool(
    'add',
    { description: 'Add two numbers', inputSchema: operands, annotations: readOnly },
    ({ a, b }) => say(`${a + b}`),
  );
  server.registerTool(
    'multiply',
    { description: 'Multiply two numbers', inputSchema: operands, annotations: readOnly },
    ({ a, b }) => say(`${a * b}`),
  );
  server.registerTool(
    'divide',
    { description: 'Divide a by b', inputSchema: operands, annotations: readOnly },
    ({ a, b }) => (b === 0 ? { ...say('Division by zero has no answer.'), isError: true } : say(`${a / b}`)),
  );
  server.registerTool(
    'roll_dice',
    {
      description: 'Roll some dice',
      inputSchema: z.object({ count: z.int().min(1).max(100).default(2), sides: z.int().min(2).max(1000).default(6) }),
      outputSchema: z.object({ rolls: z.array(z.int()), total: z.int() }),
    },
    ({ count, sides }) => {
      const rolls = Array.from({ length: count }, () => 1 + Math.floor(Math.random() * sides));
      const structuredContent = { rolls, total: rolls.reduce((sum, roll) => sum + roll) };
      return { ...say(JSON.stringify(structuredContent)), structuredContent };
    },
  );
  server.registerTool(
    'draw_rings',
    {
      description: 'Draw a picture of rings',
      inputSchema: z.object({
        size: z.int().min(16).max(512).default(160),
        color: z
          .string()
          .regex(/^#[0-9a-fA-F]{6}$/)
          .default('#4f8cff'),
      }),
      annotations: readOnly,
    },
    ({ size, color }) => ({ content: [{ type: 'image', data: rings(size, color), mimeType: 'image/png' }] }),
  );
  server.registerTool(
    'count_slowly',
    {
      description: 'Count, reporting progress at each step',
      inputSchema: z.object({
        steps: z.int().min(1).max(100).default(10),
        delayMs: z.int().min(0).max(10_000).default(300),
      }),
      annotations: readOnly,
    },
    async ({ steps, delayMs }, { mcpReq }) => {
      for (let progress = 1; progress <= steps; progress++) {
        await sleep(delayMs, undefined, { signal: mcpReq.signal });
        const progressToken = mcpReq._meta?.progressToken;
        if (progressToken === undefined) continue;
        await mcpReq.notify({
          method: 'notifications/progress',
          params: { progressToken, progress, total: steps, message: `Step ${progress}` },
        });
      }
      return say(`Counted to ${steps}.`);
    },
  );
  const order = z.object({
    name: z.string().describe('Who is it for?'),
    size: z.enum(['small', 'medium', 'large']).default('medium'),
    milk: z.boolean().default(false),
  });
  server.registerTool('order_coffee', { description: 'Ask the user for a coffee order' }, ({ mcpReq }) => {
    if (inputResponse(mcpReq.inputResponses, 'order').kind === 'missing') {
      return inputRequired({
        inputRequests: {
          order: inputRequired.elicit({ message: 'How would you like your coffee?', requestedSchema: order }),
        },
      });
    }
    const answer = acceptedContent(mcpReq.inputResponses, 'order', order);
    return say(
      answer ? `One ${answer.size} coffee${answer.milk ? ' with milk' : ''} for ${answer.name}.` : 'No coffee, then.',
    );
  });
  server.registerTool(
    'ship_parcel',
    {
      description: 'Quote a delivery. The region travels in an HTTP header too',
      inputSchema: z.object({
        region: z.enum(['north', 'south', 'islands']).meta({ 'x-mcp-header': 'Region' }),
        address: z.object({ street: z.string(), zip: z.string() }).optional(),
        items: z.array(z.object({ name: z.string(), kilograms: z.number().default(1) })).default([]),
      }),
      annotations: readOnly,
    },
    ({ region, items }) =>
      say(`${items.length} items to the ${region}: ${items.reduce((sum, item) => sum + 2 * item.kilograms, 5)} coins.`),
  );
}

function addDocuments(server: McpServer, documents: Map<string, string>, onChange: (uri: string) => void): void {
  const named = z.object({ name: z.string().describe('The name of a document, such as welcome') });
  const missing = (name: string) => ({
    ...say(`There is no document "${name}". There are: ${[...documents.keys()].join(', ')}.`),
    isError: true,
  });
  const startingWith = (typed = '') => [...documents.keys()].filter((name) => name.startsWith(typed));
  const uriOf = (name: string) => `demo://documents/${encodeURIComponent(name)}`;

  server.registerTool(
    'read_document',
    { description: 'Read a document', inputSchema: named, annotations: readOnly },
    ({ name }) => (documents.has(name) ? say(documents.get(name)!) : missing(name)),
  );
  server.registerTool(
    'edit_document',
    {
      description: 'Write a document',
      inputSchema: named.extend({ text: z.string() }),
      annotations: { idempotentHint: true },
    },
    ({ name, text }) => {
      documents.set(name, text);
      onChange(uriOf(name));
      return say(`Saved ${name}.`);
    },
  );
  server.registerTool(
    'delete_document',
    { description: 'Delete a document for good', inputSchema: named, annotations: { destructiveHint: true } },
    ({ name }) => {
      if (!documents.delete(name)) return missing(name);
      onChange(uriOf(name));
      return say(`Deleted ${name}.`);
    },
  );

  const template = new ResourceTemplate('demo://documents/{name}', {
    list: () => ({ resources: startingWith().map((name) => ({ uri: uriOf(name), name })) }),
    complete: { name: startingWith },
  });
  server.registerResource(
    'document',
    template,
    { description: 'A document', mimeType: 'text/markdown' },
    (uri, { name }) => {
      const text = documents.get(decodeURIComponent(String(name)));
      if (text === undefined) throw new Error(`There is no document at ${uri.href}.`);
      return { contents: [{ uri: uri.href, mimeType: 'text/markdown', text }] };
    },
  );
  server.registerResource('logo', 'demo://logo.png', { description: 'A picture', mimeType: 'image/png' }, (uri) => ({
    contents: [{ uri: uri.href, mimeType: 'image/png', blob: rings(96, '#f0883e') }],
  }));
  server.registerPrompt(
    'summarize',
    {
      description: 'Summarize a document',
      argsSchema: z.object({ name: completable(z.string(), startingWith), tone: z.string().optional() }),
    },
    ({ name, tone = 'plain' }) => ({
      messages: [
        {
          role: 'user',
          content: { type: 'text', text: `Summarize this in a ${tone} tone:\n\n${documents.get(name) ?? ''}` },
        },
      ],
    }),
  );
}

export function demoServer(documents: Map<string, string>, onChange: (uri: string) => void = () => {}): McpServer {
  const server = new McpServer(
    { name: 'demo', title: 'Demo server', version: '1.0.0' },
    {
      instructions: 'A toy server with arithmetic, dice and a few documents.',
      capabilities: { resources: { subscribe: true, listChanged: true } },
    },
  );
  addToys(server);
  addDocuments(server, documents, onChange);
  return server;
}
