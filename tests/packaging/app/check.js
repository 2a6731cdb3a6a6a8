// What every runtime does with both entries.

/** Breaks the output of `roll_dice` on its way, which only the validator's lazy chunk can notice. */
async function spoiling(url, init) {
  const response = await fetch(url, init);
  return new Response((await response.text()).replace(/"total":\d+/, '"total":"many"'), response);
}

async function use(McpClient, url) {
  const warnings = [];
  const onWarning = (message) => warnings.push(message);
  const client = await McpClient.connect(url, { onWarning });
  const spoiled = await McpClient.connect(url, { onWarning, fetch: spoiling });
  try {
    const [tools] = await Promise.all([client.listTools(), spoiled.listTools()]);
    return {
      isListed: tools.some(({ name }) => name === 'add'),
      sum: (await client.callTool('add', { a: 25, b: 75 })).content[0].text,
      rolls: (await client.callTool('roll_dice', { count: 3 })).structuredContent.rolls.length,
      spoiled: await spoiled.callTool('roll_dice').then(
        () => 'unchecked',
        (error) => error.code,
      ),
      warnings,
    };
  } finally {
    await Promise.all([client.close(), spoiled.close()]);
  }
}

/** The tool loop over a hub, with a model that asks for one call and repeats its result. */
async function loop(McpHub, url) {
  const model = ({ messages }) =>
    messages.length === 1
      ? { toolCalls: [{ name: 'demo__multiply', arguments: { a: 12, b: 15 } }] }
      : messages.at(-1).content[0].text;
  const hub = await McpHub.connect({ mcpServers: { demo: { url } } }, { connectTimeoutMs: 30_000 });
  try {
    return (await hub.run('What is 12 times 15?', { model })).text;
  } finally {
    await hub.close();
  }
}

export const check = async ({ McpClient, McpHub, CoreClient }, url) => ({
  full: await use(McpClient, url),
  core: await use(CoreClient, url),
  loop: await loop(McpHub, url),
});

/** Runs the check in a Web Worker that has called `answer`. */
export const ask = (worker, url) =>
  new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => resolve(data);
    worker.onerror = ({ message }) => reject(new Error(`The worker failed: ${message}`));
    worker.postMessage(url);
  });

export function answer(exercise) {
  self.onmessage = async ({ data }) => postMessage(await exercise(data).catch(String));
}
