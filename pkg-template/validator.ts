// The default check of structured output. It interprets schemas, as Workers forbid generated code, and loads on first use.
import type { Validator } from './options.js';

const compiled = new WeakMap<object, (value: unknown) => string | undefined>();

export const validate: Validator = async (schema, value) => {
  let validator = compiled.get(schema);
  if (!validator) {
    const { compile } = await import('./json-schema.js');
    compiled.set(schema, (validator = compile(schema)));
  }
  return validator(value);
};
