import { appendFileSync, closeSync, fstatSync, openSync, readSync, renameSync } from 'node:fs';
import type { LogLevel } from '../model/index.js';
import { codeOf } from './errors.js';

export const LEVELS: readonly LogLevel[] = ['TRACE', 'DEBUG', 'INFO', 'WARNING', 'ERROR', 'CRITICAL'];
const ROTATE_AT = 32 * 1024 * 1024;

export interface LogRecord {
  time: number;
  /** `unit-app-0` or `machine-0`. */
  entity: string;
  level: LogLevel;
  module: string;
  message: string;
}

export function levelNamed(name: string): LogLevel | undefined {
  const upper = name.trim().toUpperCase();
  return LEVELS.find((level) => level === (upper === 'WARN' ? 'WARNING' : upper));
}

export const atLeast = (level: LogLevel, floor: LogLevel): boolean => LEVELS.indexOf(level) >= LEVELS.indexOf(floor);
export const inModule = (module: string, parent: string): boolean => `${module}.`.startsWith(`${parent}.`);
export const unitTag = (unit: string): string => `unit-${unit.replace('/', '-')}`;

/** One JSON record a line, in a file, so that the log outlives a daemon that crashed. */
export class LogWriter {
  #written = 0;

  constructor(
    readonly path: string,
    readonly rotateAt = ROTATE_AT,
  ) {}

  write({ time, ...rest }: LogRecord): void {
    if (this.#written >= this.rotateAt) {
      renameSync(this.path, `${this.path}.old`);
      this.#written = 0;
    }
    const line = Buffer.from(`${JSON.stringify({ time, ...rest })}\n`);
    appendFileSync(this.path, line, { mode: 0o600 });
    this.#written += line.length;
  }
}

export class LogReader {
  /**
   * How far each file has been read. Files are known by the time of their first record, because a rotation renames them
   * and reuses inodes.
   */
  #offsets = new Map<string, number>();

  constructor(readonly path: string) {}

  /** The records since the last call. */
  read(): LogRecord[] {
    const offsets = new Map<string, number>();
    const lines = [`${this.path}.old`, this.path].flatMap((path) => this.#newLines(path, offsets));
    this.#offsets = offsets;
    return lines.map((line) => JSON.parse(line) as LogRecord);
  }

  #newLines(path: string, offsets: Map<string, number>): string[] {
    let descriptor: number;
    try {
      descriptor = openSync(path, 'r');
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return [];
      throw error;
    }
    try {
      const { size } = fstatSync(descriptor);
      const head = Buffer.alloc(24);
      const start = head.toString('utf8', 0, readSync(descriptor, head, 0, head.length, 0));
      const from = Math.min(this.#offsets.get(start) ?? 0, size);
      const bytes = Buffer.alloc(size - from);
      readSync(descriptor, bytes, 0, bytes.length, from);
      const whole = bytes.lastIndexOf('\n') + 1;
      offsets.set(start, from + whole);
      return bytes.toString('utf8', 0, whole).split('\n').slice(0, -1);
    } finally {
      closeSync(descriptor);
    }
  }
}
