// The controls for single values.
import type { JsonSchema } from 'mcp-wasm-client';
import { h } from '../ui/dom.ts';
import { checkbox, messageOf } from '../ui/widgets.ts';
import { boundOf, textOf, type Choice } from './schema.ts';

export interface Field {
  element: HTMLElement;
  /** The value, or `undefined` to leave it out. */
  read(): unknown;
}

const isSame = (one: unknown, other: unknown) => JSON.stringify(one) === JSON.stringify(other);

export function choiceInput(choices: Choice[], value: unknown, required: boolean): Field {
  const options = choices.map((choice, at) =>
    h('option', { value: at, selected: isSame(choice.value, value) }, choice.caption),
  );
  const element = h('select', { required }, h('option', { value: '' }, required ? 'Choose…' : 'Not set'), options);
  return { element, read: () => choices[element.selectedIndex - 1]?.value };
}

export function choicesInput(choices: Choice[], value: unknown[] | undefined, required: boolean): Field {
  const boxes = choices.map((choice) =>
    checkbox(
      choice.caption,
      value?.some((item) => isSame(item, choice.value)),
    ),
  );
  const read = () => {
    const chosen = choices.filter((_, at) => boxes[at]?.[1].checked).map((choice) => choice.value);
    return chosen.length || required || value ? chosen : undefined;
  };
  return {
    element: h(
      'div',
      { class: 'row' },
      boxes.map(([label]) => label),
    ),
    read,
  };
}

export function booleanInput(value: boolean): Field {
  const element = h('input', { type: 'checkbox', role: 'switch', checked: value });
  return { element, read: () => element.checked };
}

export function numberInput(schema: JsonSchema, value: number | undefined, required: boolean): Field {
  const isWhole = schema.type === 'integer';
  const least = boundOf(schema.minimum);
  // Steps count from `min`.
  const min = isWhole && least !== undefined ? Math.ceil(least) : least;
  const step = isWhole ? 1 : 'any';
  const element = h('input', { type: 'number', min, max: boundOf(schema.maximum), step, value, required });
  return { element, read: () => (element.value === '' ? undefined : element.valueAsNumber) };
}

/** A text area of one line that grows, since any string may need line breaks. Enter submits, and Shift+Enter breaks. */
export function growingText(attributes: Record<string, unknown>, value = ''): HTMLTextAreaElement {
  const onkeydown = (event: KeyboardEvent) => {
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    element.form?.requestSubmit();
  };
  const element = h('textarea', { rows: 1, ...attributes, onkeydown }, value);
  return element;
}

export function stringInput(schema: JsonSchema, value: string | undefined, required: boolean): Field {
  const rules = { required, minlength: boundOf(schema.minLength), placeholder: textOf(schema.pattern) };
  const type = new Map([
    ['email', 'email'],
    ['uri', 'url'],
    ['date', 'date'],
  ]).get(`${textOf(schema.format)}`);
  const element = type ? h('input', { type, value, ...rules }) : growingText({ spellcheck: 'false', ...rules }, value);
  return { element, read: () => element.value || (required || value === '' ? '' : undefined) };
}

/** Parses JSON that a person typed. It refuses an integer that would be sent as a different one. */
export function parseTyped(text: string): unknown {
  const rounded = text.replace(/"(?:[^"\\]|\\.)*"/g, '').match(/(?<![\d.])\d{16,}(?![\d.eE])/g);
  const lost = rounded?.find((digits) => `${Number(digits)}` !== digits);
  if (lost) throw new Error(`JavaScript would round ${lost}. Send it as a string.`);
  return JSON.parse(text);
}

/** For a value that no other control fits. */
export function jsonInput(value: unknown, required: boolean): Field {
  const element = h('textarea', { class: 'mono', rows: 2, placeholder: 'JSON', required }, JSON.stringify(value));
  const read = () => {
    element.setCustomValidity('');
    try {
      return element.value.trim() ? parseTyped(element.value) : undefined;
    } catch (error) {
      element.setCustomValidity(messageOf(error));
      return undefined;
    }
  };
  return { element, read };
}
