// Node, Deno and Bun. The bytes are inline so that they survive any bundler, and plain so that the start is quick.
import base64 from '#base64';

export default () => new WebAssembly.Module(Buffer.from(base64, 'base64'));
