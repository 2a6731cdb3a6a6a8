// The data that the canned servers send, and that results are checked against.

const range = <T>(length: number, make: (index: number) => T): T[] => Array.from({ length }, (_, index) => make(index));
const repeatTo = (length: number, piece: string) => piece.repeat(Math.ceil(length / piece.length)).slice(0, length);

export const prose = (length: number) => repeatTo(length, 'A line of a "document", with a café in it, and an end.\n');
export const base64 = (length: number) => repeatTo(length, 'iVBORw0KGgoAAAANSUhEUg+/');
export const token = (index: number) => ` word${index % 100}`;
export const tokens = (count: number) => range(count, token);

export const records = (count: number) =>
  range(count, (id) => ({
    id,
    name: `Item ${id}`,
    price: id / 4,
    inStock: id % 3 > 0,
    tags: ['new', `shelf-${id % 20}`],
  }));

export const RECORDS_SCHEMA = {
  type: 'object',
  required: ['records'],
  properties: {
    records: {
      type: 'array',
      items: {
        type: 'object',
        required: ['id', 'name', 'price'],
        properties: {
          id: { type: 'integer' },
          name: { type: 'string' },
          price: { type: 'number', minimum: 0 },
          inStock: { type: 'boolean' },
          tags: { type: 'array', items: { type: 'string' } },
        },
      },
    },
  },
};

export const tools = (count: number) =>
  range(count, (index) => ({
    name: index ? `tool_${index}` : 'add',
    description: `Tool ${index}. ${prose(160)}`,
    inputSchema: {
      type: 'object',
      required: ['a', 'b'],
      properties: {
        a: { type: 'number', description: 'The first operand' },
        b: { type: 'number', description: 'The second operand' },
        rounding: { type: 'string', enum: ['up', 'down', 'none'] },
      },
    },
    annotations: { readOnlyHint: true },
  }));

export type Turn = { role: 'user'; content: string } | { role: 'assistant'; content: string };

/** An odd number of messages ends with the user's. */
export const history = (count: number) =>
  range(count, (index): Turn => ({ role: index % 2 ? 'assistant' : 'user', content: `${index} ${prose(500)}` }));
