// For callers who serve the .wasm file themselves.
export default () => {
  throw new Error('this entry holds no module; pass the .wasm file as `wasm`');
};
