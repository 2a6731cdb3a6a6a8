/*! Holds @cfworker/json-schema, by Jeremy Danyow, under the MIT licence. */
import { Validator, type Schema } from '@cfworker/json-schema';

/** The library marks up the schema that it is given, so it gets a copy. Formats are annotations, as in 2020-12. */
export const compile = (schema: object): Validator =>
  new Validator(structuredClone(schema) as Schema, {
    draft: '$schema' in schema ? undefined : '2020-12',
    formatAssertions: false,
  });
