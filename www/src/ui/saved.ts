// What the page keeps between visits. A browser may forbid storage; then nothing is kept.

const VERSION = 1;
type Name = 'theme' | 'servers' | 'model';

const keyOf = (name: Name) => `mcp-playground:${name}`;

export function load<T>(name: Name): T | undefined {
  try {
    const { version, value } = JSON.parse(localStorage.getItem(keyOf(name)) ?? '{}');
    return version === VERSION ? value : undefined;
  } catch {
    return undefined;
  }
}

export function save(name: Name, value: unknown): void {
  try {
    localStorage.setItem(keyOf(name), JSON.stringify({ version: VERSION, value }));
  } catch (error) {
    console.warn(`The playground could not keep its ${name}.`, error);
  }
}
