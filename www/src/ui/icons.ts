const PATHS = {
  plus: 'M8 3v10M3 8h10',
  close: 'M4 4l8 8M12 4l-8 8',
  play: 'M5 3l8 5-8 5z',
  stop: 'M4 4h8v8H4z',
  send: 'M8 13V3M4 7l4-4 4 4',
  code: 'M5.5 4.5L2 8l3.5 3.5M10.5 4.5L14 8l-3.5 3.5',
  copy: 'M6 6h7v7H6zM10 6V3H3v7h3',
  edit: 'M3 13l.6-3L11 2.6 13.4 5 6 12.4z',
  leave: 'M6.5 3H3v10h3.5M7 8h7M11.5 5.5L14 8l-2.5 2.5',
  retry: 'M13 8a5 5 0 1 1-1.6-3.7M12 1.5v3H9',
  theme: 'M13.5 9.5A5.8 5.8 0 1 1 6.5 2.5a4.9 4.9 0 0 0 7 7z',
  tool: 'M9 2L3.5 9H8l-1 5 5.5-7H8z',
  document: 'M4 2h5l3 3v9H4zM9 2v3h3',
  prompt: 'M3 4l4 4-4 4M8 12h5',
  chat: 'M2.5 3h11v8H7l-3 2.5V11H2.5z',
  wire: 'M2 5h11l-2.5-2.5M14 11H3l2.5 2.5',
  server: 'M2.5 3h11v4h-11zM2.5 9h11v4h-11zM5 5h.1M5 11h.1',
};

export type IconName = keyof typeof PATHS;

export function icon(name: IconName): SVGElement {
  const create = (tag: string) => document.createElementNS('http://www.w3.org/2000/svg', tag);
  const [svg, path] = [create('svg'), create('path')];
  svg.setAttribute('viewBox', '0 0 16 16');
  svg.setAttribute('aria-hidden', 'true');
  path.setAttribute('d', PATHS[name]);
  svg.append(path);
  return svg;
}
