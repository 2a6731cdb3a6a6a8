/*! Holds @cfworker/json-schema, by Jeremy Danyow, under the MIT licence. */
import { Validator, type Schema } from '@cfworker/json-schema';

const DIALECTS = /^https?:\/\/json-schema\.org\/(draft-0[467]\/|draft\/(2019-09|2020-12)\/)?schema#?$/;
/** References that one check may follow. Forty definitions that each use the next one twice would take days. */
const MAX_REFERENCES = 1_000_000;

/** Gives the function that says what is wrong with a value. Either throws if the schema is unusable. */
export function compile(schema: object): (value: unknown) => string | undefined {
  const dialect = (schema as Schema).$schema;
  if (dialect && !DIALECTS.test(dialect)) throw new Error(`Its dialect is not supported: ${dialect}`);
  // The library marks up the schema that it is given, so it gets a copy. Formats are annotations, as in 2020-12.
  const validator = new Validator(structuredClone(schema) as Schema, {
    draft: dialect ? undefined : '2020-12',
    formatAssertions: false,
  });
  let references = 0;
  // The library has no budget of its own, but finds the target of each reference in this table.
  const table = validator['lookup'];
  for (const [uri, target] of Object.entries(table)) {
    Object.defineProperty(table, uri, {
      get() {
        if (++references > MAX_REFERENCES) throw new Error(`It needs over ${MAX_REFERENCES} references followed.`);
        return target;
      },
    });
  }
  return (value) => {
    references = 0;
    const problem = validator.validate(value).errors.at(-1);
    return problem && `${problem.instanceLocation}: ${problem.error}`;
  };
}
