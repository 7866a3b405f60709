import { existsSync, readFileSync } from 'node:fs';
import { declaredFiles } from './declaration.js';
import { replaceFile } from './files.js';
import { loadCharm } from './load.js';

interface Described {
  type?: string | string[];
  description?: string;
  default?: unknown;
}

interface Endpoint {
  interface: string;
  limit?: number;
  optional?: boolean;
  scope?: string;
}

type Role = 'provides' | 'requires' | 'peers';

/** What `declaredFiles` gives, as far as the page reads it. */
interface Declared {
  metadata: { name: string; description: string } & Partial<Record<Role, Record<string, Endpoint>>>;
  config: { options: Record<string, Described> };
  actions: Record<string, { description: string; params?: Record<string, Described>; required?: string[] }>;
}

const ROLES: Role[] = ['provides', 'requires', 'peers'];
const LONGEST_CELL = 60;

/** A declaration's text is plain, so nothing in it may be taken for Markdown. */
const plain = (text = ''): string => text.replace(/\s+/g, ' ').replace(/[\\`*_<>[\]|]/g, '\\$&');
const code = (text: string): string => `\`${text.replaceAll('|', '\\|')}\``;
const sorted = <T>(record: Record<string, T> = {}): [string, T][] =>
  Object.entries(record).sort(([a], [b]) => (a < b ? -1 : 1));
const isLong = (value: unknown): value is string =>
  typeof value === 'string' && (value.length > LONGEST_CELL || /[\n`]/.test(value));

function table(title: string, head: string[], rows: string[][]): string[] {
  const lines = [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`);
  return rows.length > 0 ? [`### ${title}`, lines.join('\n')] : [];
}

function defaultCell(value: unknown): string {
  if (value === undefined || value === '') return '';
  return isLong(value) ? 'below' : code(String(value));
}

function options({ config }: Declared): string[] {
  const all = sorted(config.options);
  const rows = all.map(([name, each]) => [
    code(name),
    String(each.type),
    defaultCell(each.default),
    plain(each.description),
  ]);
  const defaults = all.flatMap(([name, { default: value }]) =>
    isLong(value) ? [`The default of ${code(name)}:`, `~~~text\n${value.trimEnd()}\n~~~`] : [],
  );
  return [...table('Options', ['Option', 'Type', 'Default', 'Meaning'], rows), ...defaults];
}

function endpoints({ metadata }: Declared): string[] {
  const rows = ROLES.flatMap((role) =>
    sorted(metadata[role]).map(([name, { interface: wire, limit, optional, scope }]) => {
      const notes = [optional && 'optional', limit && `at most ${limit}`, scope === 'container' && 'for a subordinate'];
      return [code(name), role, code(wire), notes.filter(Boolean).join(', ')];
    }),
  );
  return table('Endpoints', ['Endpoint', 'Role', 'Interface', 'Notes'], rows);
}

function actions(declared: Declared): string[] {
  const rows = sorted(declared.actions).map(([name, { description, params, required = [] }]) => {
    const parameters = sorted(params).map(([key, each]) => {
      const fallback = each.default === undefined ? [] : `default ${code(JSON.stringify(each.default))}`;
      const notes = [[each.type ?? 'any'].flat().join(' or '), required.includes(key) ? 'required' : fallback].flat();
      return `${code(key)} (${notes.join(', ')})${each.description ? `: ${plain(each.description)}` : ''}`;
    });
    return [code(name), plain(description), parameters.join('<br>')];
  });
  return table('Actions', ['Action', 'Does', 'Parameters'], rows);
}

/** One Markdown page of the charms' options, endpoints and actions. `command` is what writes it. */
export async function referencePage(folders: readonly string[], command: string): Promise<string> {
  const charms: Declared[] = [];
  for (const folder of folders) charms.push(declaredFiles((await loadCharm(folder)).charm) as unknown as Declared);
  const blocks = [
    '# Charm reference',
    `${code(command)} writes this page from the charms' declarations.`,
    charms.map(({ metadata: { name } }) => `- [${name}](#${name})`).join('\n'),
    ...charms.flatMap((charm) => [
      `## ${charm.metadata.name}`,
      plain(charm.metadata.description),
      ...options(charm),
      ...endpoints(charm),
      ...actions(charm),
    ]),
  ];
  return `${blocks.join('\n\n')}\n`;
}

/** Compares a generated page with its file, and rewrites the file if `write` is set. Says whether it was stale. */
export function syncPage(file: string, page: string, { write }: { write: boolean }): boolean {
  const stale = !existsSync(file) || readFileSync(file, 'utf8').replaceAll('\r\n', '\n') !== page;
  if (write && stale) replaceFile(file, page);
  return stale;
}
