// The forms that a credential's text takes: JSON, its base64, and each `--output` format of the Azure CLI.
import { stripVTControlCharacters } from 'node:util';
import { parseYaml } from 'charmkit';
import { isObject, parseObject } from './json.js';

const MAX_LENGTH = 64 * 1024;
/** What `az` writes to standard error, which a terminal or `2>&1` mixes in. */
const NOTICE = /^(WARNING:|The output includes credentials|Option '--sdk-auth' has been|Creating '.*' role assignment)/;
/** `--output tsv` has no names. Its values come in the order of their keys, of which only the middle ones vary. */
const TSV_ROW = /^([0-9a-f-]{36})\t(?:[^\t\n]*\t){0,3}([^\t\n]*)\t([\w.-]+)$/i;

type Fields = Record<string, unknown>;

/** PowerShell writes UTF-16, with or without a byte order mark. */
function decodeText(bytes: Buffer): string {
  if (bytes[0] === 0xfe || bytes[0] === 0) return new TextDecoder('utf-16be').decode(bytes);
  return new TextDecoder(bytes[0] === 0xff || bytes[1] === 0 ? 'utf-16le' : 'utf-8').decode(bytes);
}

function fromTsv(text: string): Fields | undefined {
  const [, appId, password, tenant] = TSV_ROW.exec(text) ?? [];
  // A certificate's principal has no password, which Python prints as None.
  return appId ? { appId, password: password === 'None' ? '' : password, tenant } : undefined;
}

/** A value may hold spaces, so the line of dashes gives the columns. */
function fromTable(text: string): Fields | undefined {
  const [header = '', dashes = '', row, ...more] = text.split('\n');
  if (!/^-[- ]*$/.test(dashes) || row === undefined || more.length > 0) return undefined;
  const starts = [...dashes.matchAll(/-+/g)].map(({ index }) => index);
  const cell = (line: string, column: number): string => line.slice(starts[column], starts[column + 1]).trim();
  return Object.fromEntries(starts.map((_, column) => [cell(header, column), cell(row, column)]));
}

function fromYaml(text: string): Fields | undefined {
  const parsed = parseYaml(text);
  return 'value' in parsed && isObject(parsed.value) ? parsed.value : undefined;
}

function fromPlainText(given: string): Fields | undefined {
  const lines = stripVTControlCharacters(given)
    .trim()
    .split(/\r\n?|\n/);
  const text = lines
    .filter((line) => !NOTICE.test(line))
    .join('\n')
    .trim();
  // YAML would take broken JSON too, and could misread it.
  return text.startsWith('{') ? parseObject(text) : (fromTsv(text) ?? fromTable(text) ?? fromYaml(text));
}

/** The problem never quotes the text. */
export function readFields(text: string): { fields: Fields } | { problem: string } {
  if (text.length > MAX_LENGTH) return { problem: 'it is longer than 64 KiB' };
  const decoded = /^[\s\w+/=-]*$/.test(text) ? decodeText(Buffer.from(text, 'base64')) : undefined;
  const fields = fromPlainText(text) ?? (decoded === undefined ? undefined : fromPlainText(decoded));
  if (fields) return { fields };
  if (/\{\s*["'/]/.test(decoded ?? text)) {
    return { problem: 'its JSON is not valid (look for a comment, a trailing comma, or text around the object)' };
  }
  const yaml = /^appId:/m.test(decoded ?? text) ? parseYaml(decoded ?? text) : undefined;
  if (yaml?.problem) return yaml;
  return { problem: 'it is neither a JSON object nor the base64 of one, nor what az ad sp create-for-rbac prints' };
}
