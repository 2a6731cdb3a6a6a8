// Builds elements. A string is only ever a text node or an attribute's value, so nothing can become markup.

export type Child = Node | string | false | null | undefined | Child[];

type Listeners = { [Name in keyof HTMLElementEventMap as `on${Name}`]?: (event: HTMLElementEventMap[Name]) => void };
type Attributes = Listeners & Record<string, unknown>;

const nodesOf = (children: Child[]): (Node | string)[] =>
  children.flatMap((child) => {
    if (Array.isArray(child)) return nodesOf(child);
    return child instanceof Node ? child : child ? `${typeof child === 'object' ? JSON.stringify(child) : child}` : [];
  });

/** Replaces the children of `parent`. */
export function fill(parent: Element, ...children: Child[]): void {
  const fragment = document.createDocumentFragment();
  for (const node of nodesOf(children)) fragment.append(node);
  parent.replaceChildren(fragment);
}

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value as EventListener);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? '' : `${value}`);
  }
  fill(element, children);
  return element;
}

let lastId = 0;
export const uniqueId = (): string => `id-${++lastId}`;

/** A function that runs `paint` before the next frame, once however often it is called. */
export function oncePerFrame(paint: () => void): () => void {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      paint();
    });
  };
}

/** Makes a change, and keeps `scroller` at its end unless the reader has scrolled away. */
export function followingEnd(scroller: Element, change: () => void): void {
  const wasAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 48;
  change();
  if (wasAtEnd) scroller.scrollTop = scroller.scrollHeight;
}

/** Redraws `parent`, and gives the focus back to the element with the same `data-key`. */
export function refill(parent: Element, ...children: Child[]): void {
  const focused = parent.querySelector<HTMLElement>(':focus')?.dataset.key;
  fill(parent, children);
  if (focused) parent.querySelector<HTMLElement>(`[data-key="${CSS.escape(focused)}"]`)?.focus();
}
