// Pages and bundlers. The bytes are deflated before they are inlined, since gzip does poorly on base64 of plain ones.
import base64 from '#base64';

export default () => {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate-raw'))).arrayBuffer();
};
