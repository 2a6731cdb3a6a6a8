// Pages and bundlers. The bytes are deflated before they are inlined, since gzip does poorly on base64 of plain ones.
import base64 from '#base64';

export default async () => {
  // Browsers from before 2025 lack the first, which is many times quicker.
  const bytes = Uint8Array.fromBase64?.(base64) ?? Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const deflated = new Response(bytes).body!;
  return new WebAssembly.Module(
    await new Response(deflated.pipeThrough(new DecompressionStream('deflate-raw'))).arrayBuffer(),
  );
};
