import { parseYaml, type HttpResponse } from 'charmkit';

/** What the simulated programs see of a machine. */
export interface Host {
  readonly name: string;
  readonly address: string;
  /** The true time, for durations. */
  now(): number;
  /** What the machine takes the date to be. */
  date(): Date;
  readFile(path: string): string | undefined;
  /** For a program's own data. It is no effect of a charm's. */
  writeFile(path: string, content: string): void;
  listDirectory(path: string): string[];
  snapVersion(snap: string): string | undefined;
  isRunning(service: string): boolean;
  /** Ends the service's process with this line. systemd starts it again. */
  exit(service: string, line: string): void;
}

/** One start of a Kubernetes program, with what it read then. */
export interface Process {
  readonly host: Host;
  readonly service: string;
  readonly flags: ReadonlyMap<string, string>;
  readonly startedAt: number;
  readonly version?: string;
  /** From its kubeconfig. */
  readonly token?: string;
  /** From its kubeconfig too. An API server's are those that it trusts etcd by. */
  readonly cas?: string;
  /** The names of an API server's encryption keys. */
  readonly keys?: readonly string[];
}

export function reply(status: number, body: unknown): HttpResponse {
  return { status, headers: {}, body: typeof body === 'string' ? body : JSON.stringify(body) };
}

export const REFUSED = reply(0, 'connect ECONNREFUSED');

/** Reads JSON, as our charms write it, or YAML, as the Python charms do. */
export function readJson<T>(host: Host, path: string | undefined): T | undefined {
  const parsed = parseYaml(host.readFile(path ?? '') ?? '');
  return parsed.problem === undefined ? ((parsed.value as T | null) ?? undefined) : undefined;
}
