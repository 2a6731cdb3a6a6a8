// Builds a form from a JSON Schema. A part that no control fits is edited as JSON.
import type { JsonObject, JsonSchema } from 'mcp-wasm-client';
import { fill, h } from '../ui/dom.ts';
import { icon } from '../ui/icons.ts';
import { button, iconButton, labelled } from '../ui/widgets.ts';
import * as inputs from './inputs.ts';
import type { Field } from './inputs.ts';
import { choicesOf, isObject, listOf, resolve, summaryOf, textOf } from './schema.ts';

/** A schema that requires itself never ends, so past these bounds a part waits for a click. */
const MAX_DEPTH = 6;
const MAX_FIELDS = 500;
const YES_OR_NO = [true, false].map((value) => ({ value, caption: `${value}` }));

interface Place {
  name: string;
  required: boolean;
  depth: number;
}

const announceChange = (element: Element) => element.dispatchEvent(new Event('input', { bubbles: true }));
const focusFirst = (element: Element) => element.querySelector<HTMLElement>('input, select, textarea, button')?.focus();

function group(title: string, schema: JsonSchema, { element, read }: Field): Field {
  const hint = textOf(schema.description);
  return { element: h('fieldset', {}, h('legend', {}, title), hint && h('p', { class: 'hint' }, hint), element), read };
}

function singleInput(schema: JsonSchema, value: unknown, required: boolean): Field {
  const { type } = schema;
  const choices = choicesOf(schema);
  if (choices && (value === undefined || choices.some((choice) => choice.value === value)))
    return inputs.choiceInput(choices, value, required);
  if (type === 'boolean' && typeof value === 'boolean') return inputs.booleanInput(value);
  if (type === 'boolean' && value === undefined)
    return required ? inputs.booleanInput(false) : inputs.choiceInput(YES_OR_NO, value, false);
  if ((type === 'number' || type === 'integer') && (value === undefined || typeof value === 'number'))
    return inputs.numberInput(schema, value, required);
  if (type === 'string' && (value === undefined || typeof value === 'string'))
    return inputs.stringInput(schema, value, required);
  return inputs.jsonInput(value, required);
}

class Builder {
  readonly #root: JsonSchema;
  #fields = 0;
  /** Off while a given value is shown, so that the form says exactly what that value says. */
  usesDefaults = true;

  constructor(root: JsonSchema) {
    this.#root = root;
  }

  object(schema: JsonSchema, value: JsonObject, depth: number): Field {
    const properties = isObject(schema.properties) ? schema.properties : {};
    const fields = Object.entries(properties).map(([name, property]) => {
      const place = { name, required: listOf(schema.required).includes(name), depth };
      return [name, this.#field(property, Object.hasOwn(value, name) ? value[name] : undefined, place)] as const;
    });
    const unlisted = Object.entries(value).filter(([name]) => !Object.hasOwn(properties, name));
    const read = () => {
      const entries = [...fields.map(([name, field]) => [name, field.read()]), ...unlisted];
      return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
    };
    return {
      element: h(
        'div',
        { class: 'stack' },
        fields.map(([, field]) => field.element),
      ),
      read,
    };
  }

  #field(given: unknown, known: unknown, place: Place): Field {
    this.#fields++;
    const schema = resolve(given, this.#root);
    const value = known === undefined && this.usesDefaults ? (schema.default ?? undefined) : known;
    const title = textOf(schema.title) ?? place.name;
    if (isObject(schema.properties) && (value === undefined || isObject(value)))
      return group(title, schema, this.#nested(schema, value, place));
    if (schema.type === 'array' && (value === undefined || Array.isArray(value)))
      return group(title, schema, this.#array(schema, value, place));
    const { element, read } = singleInput(schema, value, place.required);
    const aside = h(
      'span',
      { class: 'hint' },
      [summaryOf(schema), place.required && 'required'].filter(Boolean).join(' · '),
    );
    return { element: labelled(title, element, textOf(schema.description), aside), read };
  }

  /** An object within another. An optional one is left out until it is added. */
  #nested(schema: JsonSchema, value: JsonObject | undefined, { name, required, depth }: Place): Field {
    const element = h('div', { class: 'stack' });
    let inner: Field | undefined;
    const show = (shown: JsonObject | undefined) => {
      inner = shown && this.object(schema, shown, depth + 1);
      const toggle = () => {
        show(inner ? undefined : {});
        focusFirst(element);
        announceChange(element);
      };
      const label = inner ? [icon('close'), `Remove ${name}`] : [icon('plus'), `Add ${name}`];
      fill(element, inner?.element, !(inner && required) && button(label, toggle, 'quiet'));
    };
    show(value ?? (required && depth < MAX_DEPTH && this.#fields < MAX_FIELDS ? {} : undefined));
    return { element, read: () => inner?.read() };
  }

  #array(schema: JsonSchema, value: unknown[] | undefined, { name, required, depth }: Place): Field {
    const choices = choicesOf(resolve(schema.items, this.#root));
    const isListed = (item: unknown) => choices?.some((choice) => choice.value === item);
    if (choices && (value ?? []).every(isListed)) return inputs.choicesInput(choices, value, required);
    if (value && (depth >= MAX_DEPTH || this.#fields + value.length > MAX_FIELDS)) {
      const { element, read } = inputs.jsonInput(value, required);
      return { element: labelled('Items', element), read };
    }

    const items = new Set<Field>();
    const rows = h('div', { class: 'stack' });
    const append = (item: unknown) => {
      const field = this.#field(schema.items, item, { name: 'Item', required: true, depth: depth + 1 });
      const remove = iconButton('close', `Remove this item from ${name}`, () => {
        items.delete(field);
        row.remove();
        add.focus();
        announceChange(rows);
      });
      const row = h('div', { class: 'array-item' }, field.element, remove);
      items.add(field);
      return rows.appendChild(row);
    };
    const addItem = () => {
      focusFirst(append(undefined));
      announceChange(rows);
    };
    const add = button([icon('plus'), `Add to ${name}`], addItem, 'quiet');
    value?.forEach(append);
    const read = () =>
      items.size || required || value
        ? [...items].map((field) => field.read()).filter((item) => item !== undefined)
        : undefined;
    return { element: h('div', { class: 'stack' }, rows, add), read };
  }
}

/** A form for an object, showing `value` or else the schema's defaults. It sends `input` events as it changes. */
export function schemaForm(schema: JsonSchema, value?: JsonObject): { element: HTMLElement; read(): JsonObject } {
  const builder = new Builder(schema);
  builder.usesDefaults = !value;
  const { element, read } = builder.object(resolve(schema, schema), value ?? {}, 0);
  builder.usesDefaults = true;
  return { element, read: () => read() as JsonObject };
}
