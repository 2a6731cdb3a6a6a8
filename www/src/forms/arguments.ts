// A tool's arguments, as a form and as JSON side by side. A change to either shows in the other.
import type { JsonObject, JsonSchema } from 'mcp-wasm-client';
import { fill, h } from '../ui/dom.ts';
import { labelled, messageOf } from '../ui/widgets.ts';
import { parseTyped } from './inputs.ts';
import { schemaForm } from './schema-form.ts';
import { isObject } from './schema.ts';

export interface ArgumentsEditor {
  element: HTMLElement;
  /** The arguments as last understood. */
  value(): JsonObject;
  /** Points the user to what is wrong, if anything. Typed JSON may break the schema, to see what the server says. */
  check(): boolean;
}

export function argumentsEditor(schema: JsonSchema): ArgumentsEditor {
  let fields = schemaForm(schema);
  let value: JsonObject = {};
  let isTyped = false;
  const problem = h('span', { class: 'problem', 'aria-live': 'polite' });
  const json = h('textarea', { class: 'mono json', spellcheck: 'false', oninput: fromJson });
  const left = h('div', { oninput: fromForm });

  function showFields(): void {
    const hasFields = fields.element.childElementCount > 0;
    fill(left, hasFields ? fields.element : h('p', { class: 'hint' }, 'This tool lists no arguments.'));
  }

  function report(message: string): void {
    problem.textContent = message;
    json.setCustomValidity(message);
  }

  function fromForm(): void {
    isTyped = false;
    value = fields.read();
    json.value = JSON.stringify(value, null, 2);
    report('');
  }

  function fromJson(): void {
    isTyped = true;
    try {
      const parsed = parseTyped(json.value.trim() || '{}');
      if (!isObject(parsed)) throw new Error('The arguments must be an object.');
      value = parsed;
      fields = schemaForm(schema, value);
      showFields();
      report('');
    } catch (error) {
      report(messageOf(error));
    }
  }

  showFields();
  fromForm();
  const controls = () => (isTyped ? [json] : [...left.querySelectorAll<HTMLInputElement>('input, select, textarea')]);
  return {
    element: h('div', { class: 'arguments' }, left, labelled('Arguments as JSON', json, problem)),
    value: () => value,
    check: () => controls().every((control) => control.reportValidity()),
  };
}
