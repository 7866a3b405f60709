import type { Fault, LoggedRequest } from './state.js';

/** One request, as the parts of the stand-in see it. */
export interface Exchange {
  method: string;
  /** Decoded, with no doubled or final slash. */
  path: string;
  url: URL;
  /** Names are in lower case. */
  headers: Record<string, string>;
  body: string;
  /** Milliseconds since 1970. */
  now: number;
  fault: Partial<Fault>;
  log: LoggedRequest;
}

export interface Answer {
  status: number;
  headers?: Record<string, string>;
  json?: unknown;
}
