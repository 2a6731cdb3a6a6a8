// The results as an SVG: a group of bars for each row, scaled to the longest in the group.
import { duration, kilobytes, type Section, type Weighed } from './report.ts';
import { SUBJECTS, type SubjectName } from './rows.ts';

const COLOURS: Record<SubjectName, string> = {
  ours: '#0b63ce',
  official: '#c2570c',
  'ai-sdk': '#8a5cc2',
  floor: '#8c959f',
};
const [WIDTH, MARGIN, COLUMN, LONGEST, LINE, TOP] = [880, 20, 286, 170, 15, 76];
const GROUP = 5 * LINE + 22;

interface Group {
  label: string;
  values: Partial<Record<SubjectName, number>>;
  format(value: number): string;
}

const escape = (words: string) => words.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
const text = (x: number, y: number, words: string, style = '') =>
  `<text x="${x}" y="${y}"${style}>${escape(words)}</text>`;

function draw({ label, values, format }: Group, index: number): string[] {
  const [left, top] = [MARGIN + (index % 3) * COLUMN, TOP + Math.floor(index / 3) * GROUP];
  const longest = Math.max(...Object.values(values));
  const bars = (Object.entries(values) as [SubjectName, number][]).flatMap(([name, value], line) => {
    const [y, width] = [top + (line + 1) * LINE + 3, Math.max(1, Math.round((value / longest) * LONGEST))];
    return [
      text(left, y, SUBJECTS[name]),
      `<rect x="${left + 48}" y="${y - 10}" width="${width}" height="12" fill="${COLOURS[name]}"/>`,
      text(left + 53 + width, y, format(value)),
    ];
  });
  return [text(left, top, label, ' font-size="13" font-weight="600"'), ...bars];
}

export function chart({ title, results }: Section, downloads: Weighed[]): string {
  const [everything, aiSdkWithLoop, core, official, aiSdk] = downloads.map(({ bytes }) => bytes);
  const groups: Group[] = [
    { label: 'download, client alone', values: { ours: core, official, 'ai-sdk': aiSdk }, format: kilobytes },
    {
      label: 'download, with loop and providers',
      values: { ours: everything, 'ai-sdk': aiSdkWithLoop },
      format: kilobytes,
    },
    ...results
      .filter(({ row }) => !row.needsEval)
      .map(({ row, times }) => ({ label: row.label, values: times, format: duration })),
  ];
  const height = TOP + Math.ceil(groups.length / 3) * GROUP - 10;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" role="img" font-family="system-ui, sans-serif" font-size="11" fill="#1f2328">`,
    '<title>Download sizes and times of mcp-wasm-client beside the official client and the AI SDK</title>',
    `<rect width="${WIDTH}" height="${height}" rx="8" fill="#fff"/>`,
    text(MARGIN, 28, title, ' font-size="16" font-weight="600"'),
    text(MARGIN, 46, 'Shorter is better. Each group has its own scale. The floor is bare fetch and JSON.parse.'),
    ...groups.flatMap(draw),
    '</svg>\n',
  ].join('\n');
}
