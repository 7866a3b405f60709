import { hash } from 'node:crypto';

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value) ?? 'null';
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(',')}]`;
  const record = value as Record<string, unknown>;
  let members = '';
  for (const key of Object.keys(record).sort()) {
    if (record[key] !== undefined) members += `,${JSON.stringify(key)}:${canonicalJson(record[key])}`;
  }
  return `{${members.slice(1)}}`;
}

export const digestText = (text: string): string => hash('sha256', text).slice(0, 16);

/** A short content hash of any JSON value. */
export function digest(value: unknown): string {
  return digestText(canonicalJson(value));
}
