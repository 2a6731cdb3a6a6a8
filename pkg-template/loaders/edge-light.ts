// The edge runtime of Next.js. It compiles the module in another realm, which would fail the glue's `instanceof`.
import module from '#module';

export default () => Object.setPrototypeOf(module, WebAssembly.Module.prototype);
