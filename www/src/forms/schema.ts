// Reads a JSON Schema for what a form needs. A schema comes from a server, so any part of it may be malformed.
import type { JsonObject, JsonSchema } from 'mcp-wasm-client';

const MAX_INDIRECTIONS = 8;

export interface Choice {
  value: unknown;
  caption: string;
}

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const textOf = (value: unknown): string | undefined => (typeof value === 'string' && value ? value : undefined);

/** What a local `$ref` points to. Others are never fetched. */
function pointedTo(reference: string, root: JsonSchema): unknown {
  const [origin, ...steps] = reference.split('/').map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  if (origin !== '#') return undefined;
  return steps.reduce<unknown>((node, step) => (node as JsonObject | undefined)?.[step], root);
}

const isNull = (branch: unknown) => branch === 'null' || (isObject(branch) && branch.type === 'null');

/** The schema with a `$ref`, a lone `allOf` and "or null" unwrapped. */
export function resolve(given: unknown, root: JsonSchema): JsonSchema {
  let schema: JsonSchema = isObject(given) ? given : {};
  for (let step = 0; step < MAX_INDIRECTIONS; step++) {
    const { $ref, allOf, anyOf, oneOf, ...own } = schema;
    const branches = listOf(allOf ?? anyOf ?? oneOf).filter((branch) => !isNull(branch));
    const inner = typeof $ref === 'string' ? pointedTo($ref, root) : branches.length === 1 && branches[0];
    if (!isObject(inner)) break;
    schema = { ...inner, ...own };
  }
  const types = listOf(schema.type).filter((type) => !isNull(type));
  return types.length === 1 ? { ...schema, type: textOf(types[0]) } : schema;
}

/** The values that the schema allows, if it lists them. */
export function choicesOf(schema: JsonSchema): Choice[] | undefined {
  const choice = (value: unknown, title?: unknown) => ({
    value,
    caption: textOf(title) ?? textOf(value) ?? JSON.stringify(value),
  });
  if ('const' in schema) return [choice(schema.const)];
  if (Array.isArray(schema.enum)) return schema.enum.map((value, at) => choice(value, listOf(schema.enumNames)[at]));
  const branches = listOf(schema.oneOf ?? schema.anyOf);
  const constants = branches.filter(isObject).filter((branch) => 'const' in branch);
  if (!constants.length || constants.length < branches.length) return undefined;
  return constants.map((branch) => choice(branch.const, branch.title));
}

/** A bound, unless it is only the range of safe integers, which generators add to every integer. */
export const boundOf = (value: unknown): number | undefined =>
  typeof value === 'number' && Math.abs(value) < Number.MAX_SAFE_INTEGER ? value : undefined;

/** The type and its limits in a few words, such as "integer, 1 to 100". */
export function summaryOf(schema: JsonSchema): string {
  const [least, most] = [boundOf(schema.minimum), boundOf(schema.maximum)];
  const range =
    least !== undefined && most !== undefined
      ? `${least} to ${most}`
      : (least !== undefined && `from ${least}`) || (most !== undefined && `up to ${most}`);
  return [textOf(schema.format) ?? textOf(schema.type), range].filter(Boolean).join(', ');
}
