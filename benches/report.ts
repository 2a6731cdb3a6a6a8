// Results as Markdown tables, which read well in a terminal too.
import { SUBJECTS, type Row, type SubjectName } from './rows.ts';
import type { Times } from './measure.ts';
import { KB, type Download } from './sizes.ts';

export interface Section {
  title: string;
  /** The targets are for the client alone, with no network. */
  hasTargets: boolean;
  results: { row: Row; times: Times }[];
}

export type Weighed = Download & { bytes: number };

const NAMES = Object.keys(SUBJECTS) as SubjectName[];
const digits = (value: number) => value.toLocaleString('en', { maximumSignificantDigits: value < 10 ? 2 : 3 });
const times = (ratio: number) => `${ratio.toFixed(ratio < 10 ? 2 : 0)}×`;

export const duration = (ms: number) => (ms < 1 ? `${digits(ms * 1000)} µs` : `${digits(ms)} ms`);
export const kilobytes = (bytes: number) => `${(bytes / KB).toFixed(1)} KB`;

function table(header: string[], rows: string[][]): string {
  const widths = header.map((_, column) => Math.max(4, ...[header, ...rows].map((row) => row[column]!.length)));
  const pad = (cell: string, column: number) => (column ? cell.padStart(widths[column]!) : cell.padEnd(widths[0]!));
  const rule = widths.map((width, column) => (column ? ':'.padStart(width, '-') : '-'.repeat(width)));
  return [header, rule, ...rows].map((row) => `| ${row.map(pad).join(' | ')} |`).join('\n');
}

function verdict({ target }: Row, lead: number, overFloor: number): string[] {
  if (!target) return [];
  const { lead: least, orFloor } = target;
  const isMet = lead >= least || overFloor <= (orFloor ?? 0);
  return [`${least}×${orFloor ? ` or ${orFloor}× floor` : ''}`, isMet ? 'yes' : '**no**'];
}

export function timesTable({ results, hasTargets }: Section): string {
  const hasGrowth = results.some(({ row }) => row.usual);
  const rows = results.map(({ row, times: taken }) => {
    const { ours = NaN, floor, official = Infinity, 'ai-sdk': aiSdk = Infinity } = taken;
    const [lead, overFloor] = [Math.min(official, aiSdk) / ours, ours / (floor ?? NaN)];
    const growth = ours / (results.find((other) => other.row.id === row.usual)?.times.ours ?? NaN);
    const ratios = [lead, overFloor, ...(hasGrowth ? [growth] : [])];
    return [
      row.label,
      ...NAMES.map((name) => (taken[name] === undefined ? '' : duration(taken[name]))),
      ...ratios.map((ratio) => (Number.isFinite(ratio) ? times(ratio) : '')),
      ...(hasTargets ? verdict(row, lead, overFloor) : []),
    ];
  });
  const last = [...(hasGrowth ? ['Growth'] : []), ...(hasTargets ? ['Target', 'Met'] : [])];
  return table(['Work', ...Object.values(SUBJECTS), 'Lead', 'Over floor', ...last], rows);
}

export function sizesTable(downloads: Weighed[]): string {
  const against = ({ bytes, target }: Weighed) =>
    target ? [kilobytes(target), bytes <= target ? 'yes' : '**no**'] : ['', ''];
  const rows = downloads.map((download) => [download.label, kilobytes(download.bytes), ...against(download)]);
  return table(['Entry', 'Download', 'Target', 'Met'], rows);
}
