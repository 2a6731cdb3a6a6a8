// Many calls at once against real servers that are killed again and again. LOAD_CALLS sets how many must be answered.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { builds } from '../support/builds.mjs';
import { freePort, serveEverything, startProcess } from '../support/servers.mjs';
import { assertFlat, memoryInUse } from './memory.mjs';

const CALLS = Number(process.env.LOAD_CALLS ?? 2000);
const AT_ONCE = 200;
const LIFETIME_MS = 3000;
/** How many calls wait in which state varies, and with it the peak that wasm memory keeps. Node pools sockets too. */
const SLACK = { wasm: 512_000, references: 8192, heap: 6e6 };

async function serveEcho(port) {
  const url = `http://127.0.0.1:${port}/mcp`;
  const args = [path.join(import.meta.dirname, 'echo-server.mjs'), port];
  return { url, ...(await startProcess(process.execPath, args, { readyUrl: url })) };
}

const SERVERS = {
  'a 2026-07-28 server': { serve: serveEcho, tools: ['echo', 'write'] },
  'server-everything over HTTP': { serve: (port) => serveEverything('streamableHttp', port), tools: ['echo'] },
  'server-everything over SSE': { serve: (port) => serveEverything('sse', port), tools: ['echo'] },
};

for (const { name, McpClient } of builds) {
  for (const [serverName, { serve, tools }] of Object.entries(SERVERS)) {
    test(`${name}: each of ${AT_ONCE} calls at once gets its own answer or an error, while ${serverName} restarts`, async (t) => {
      const port = await freePort();
      let server = await serve(port);
      t.after(() => server.close());
      const client = await McpClient.connect(server.url);
      await client.listTools();
      const count = { sent: 0, answered: 0, failed: 0, restarts: 0 };

      async function callOnce() {
        const message = String(count.sent++);
        const outcome = await client.callTool(tools[message % tools.length], { message }).catch((error) => error);
        if (outcome instanceof Error) {
          // A call that hangs would end as `timeout`.
          assert.equal(outcome.code, 'connection', outcome.message);
          count.failed++;
          return sleep(200);
        }
        assert.equal(outcome.content[0].text, `Echo: ${message}`);
        count.answered++;
      }

      /** Calls until `goal` are answered. The server is killed half way, and whenever its lifetime is over. */
      async function callUntil(goal) {
        let [halfWay, isOver] = [(count.answered + goal) / 2, false];
        async function keepCalling() {
          while (!isOver && count.answered < goal) await callOnce();
        }
        async function keepKilling() {
          for (let born = Date.now(), answeredAtBirth = count.answered; !isOver; await sleep(5)) {
            const isOld = Date.now() - born > LIFETIME_MS && count.answered > answeredAtBirth;
            if (!isOld && count.answered < halfWay) continue;
            if (count.answered >= halfWay) halfWay = Infinity;
            await server.close();
            server = await serve(port);
            count.restarts++;
            [born, answeredAtBirth] = [Date.now(), count.answered];
          }
        }
        const callers = Promise.all(Array.from({ length: AT_ONCE }, keepCalling)).finally(() => (isOver = true));
        await Promise.allSettled([callers, keepKilling()]);
        await callers;
      }

      try {
        await callUntil(CALLS * 0.4);
        const before = name === 'native' ? undefined : await memoryInUse();
        await callUntil(CALLS);
        if (before) t.diagnostic(await assertFlat(before, SLACK));
        t.diagnostic(JSON.stringify(count));
        assert.ok(count.restarts >= 2);
      } finally {
        await client.close();
      }
    });
  }
}
