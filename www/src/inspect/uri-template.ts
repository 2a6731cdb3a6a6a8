// URI templates (RFC 6570) whose values are all strings.

const EXPRESSION = /\{([+#./;?&]?)([^{}]*)\}/g;
const SEPARATORS: Record<string, string> = { '': ',', '+': ',', '#': ',', '?': '&' };

const variablesIn = (list: string) =>
  list.split(',').map((variable) => {
    const [name = '', length] = variable.replace('*', '').split(':');
    return { name, length: length ? Number(length) : undefined, isExploded: variable.endsWith('*') };
  });

/** The template's variables. Those of a query may be left out. */
export function variablesOf(template: string): { name: string; required: boolean }[] {
  const found = [...template.matchAll(EXPRESSION)].flatMap(([, operator = '', list = '']) =>
    variablesIn(list).map(({ name }) => [name, { name, required: operator === '' || operator === '+' }] as const),
  );
  return [...new Map(found).values()];
}

function encode(value: string, keepsReserved: boolean): string {
  if (keepsReserved)
    return encodeURI(value)
      .replace(/%25([\da-f]{2})/gi, '%$1')
      .replace(/%5[BD]/g, decodeURIComponent);
  return encodeURIComponent(value).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

export function expand(template: string, values: Record<string, string>): string {
  return template.replace(EXPRESSION, (_, operator: string, list: string) => {
    const parts = variablesIn(list)
      .filter(({ name }) => Object.hasOwn(values, name))
      .map(({ name, length, isExploded }) => {
        const value = Array.from(values[name] ?? '')
          .slice(0, length)
          .join('');
        const pieces = isExploded && operator === '/' ? value.split('/') : [value];
        const encoded = pieces.map((piece) => encode(piece, operator === '+' || operator === '#')).join('/');
        return /[;?&]/.test(operator) ? `${name}=${encoded}` : encoded;
      });
    return parts.length ? operator.replace('+', '') + parts.join(SEPARATORS[operator] ?? operator) : '';
  });
}
