import { closeSync, openSync, readSync } from 'node:fs';
import { codeOf, CommandError, messageOf } from '../errors.js';

export const MIB = 1024 * 1024;
/** Juju's limit for one `key=@file`. */
export const VALUE_LIMIT = 5 * MIB;

const REASONS: Record<string, string> = {
  ENOENT: 'no such file or directory',
  EISDIR: 'it is a directory',
  EACCES: 'permission denied',
};

/** Reads a file, or standard input for `-`, and stops at the limit even if the file has no end. */
export function readBytes(path: string, limit: number): Buffer {
  const buffer = Buffer.allocUnsafe(limit + 1);
  let length = 0;
  let descriptor = 0;
  try {
    if (path !== '-') descriptor = openSync(path, 'r');
    for (let count = 1; count > 0 && length <= limit; length += count) {
      count = readSync(descriptor, buffer, length, buffer.length - length, null);
    }
  } catch (cause) {
    throw new CommandError(`cannot read "${path}": ${REASONS[String(codeOf(cause))] ?? messageOf(cause)}`, { cause });
  } finally {
    if (descriptor !== 0) closeSync(descriptor);
  }
  if (length > limit)
    throw new CommandError(`cannot read "${path}": it is larger than the limit of ${limit / MIB} MiB`);
  return buffer.subarray(0, length);
}

function decode(path: string, bytes: Buffer, encoding: string, keepMark: boolean): string {
  try {
    return new TextDecoder(encoding, { fatal: true, ignoreBOM: keepMark }).decode(bytes);
  } catch (cause) {
    throw new CommandError(`cannot read "${path}": it is not UTF-8 text; save it as UTF-8`, { cause });
  }
}

/** A value that the charm gets exactly as it is in the file. */
export function readVerbatim(path: string): string {
  return decode(path, readBytes(path, VALUE_LIMIT), 'utf-8', true);
}

/** A document as any editor saves it: UTF-8 or marked UTF-16, with any line ends. */
export function readDocument(path: string, limit: number): string {
  const bytes = readBytes(path, limit);
  const mark = bytes.subarray(0, 2).toString('hex');
  const encoding = mark === 'fffe' ? 'utf-16le' : mark === 'feff' ? 'utf-16be' : 'utf-8';
  const text = decode(path, bytes, encoding, false);
  if (text.includes('\0')) throw new CommandError(`cannot read "${path}": it is not UTF-8 text; save it as UTF-8`);
  return text.replace(/\r\n?/g, '\n');
}
