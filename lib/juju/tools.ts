import type { JujuBoundary, ToolResult } from './boundary.js';

export type Databag = Record<string, string>;
export type LogLevel = 'DEBUG' | 'INFO' | 'WARNING' | 'ERROR';
export type StatusName = 'maintenance' | 'blocked' | 'waiting' | 'active';

export interface Network {
  /** The address to listen on. */
  address: string | undefined;
  /** The address that other units should use. */
  ingressAddress: string | undefined;
  /** Every address of the binding, each with its network. */
  addresses: { value: string; cidr: string }[];
  egressSubnets: string[];
}

export interface ListedNetwork {
  addresses: { device: string; value: string; cidr: string }[];
  ingressAddresses: string[];
  egressSubnets: string[];
}

export interface CloudSpec {
  type: string;
  name: string;
  region?: string;
  endpoint?: string;
  'identity-endpoint'?: string;
  credential?: { 'auth-type': string; attrs?: Record<string, string> };
  cacertificates?: string[];
}

export interface GoalState {
  units: Record<string, { status: string }>;
  /** By endpoint; each lists the related applications and their units. */
  relations: Record<string, Record<string, { status: string }>>;
}

export interface SecretOptions {
  label?: string;
  description?: string;
  owner?: 'application' | 'unit';
  rotate?: 'never' | 'hourly' | 'daily' | 'weekly' | 'monthly' | 'quarterly' | 'yearly';
  /** A Go duration or an RFC 3339 time. */
  expire?: string;
}

export interface SecretInfo {
  id: string;
  revision: number;
  label: string;
  owner: 'application' | 'unit';
}

class HookToolError extends Error {
  override name = 'HookToolError';

  constructor(
    readonly tool: string,
    readonly result: ToolResult,
  ) {
    super(`${tool} exited with ${result.exitCode}: ${result.stderr.trim()}`);
  }
}

/** `goal-state` fails between the forced removal of another model's application and the end of its relations. */
export class GoalStateUnavailable extends Error {
  override name = 'GoalStateUnavailable';
  override message = "waiting for Juju to finish removing another model's application";
}

/** Linux takes 131,071 bytes in one argument; a character is at most three for each UTF-16 unit. */
const MAX_ARGUMENT = 40_000;
/** The last two are Juju 4's words. */
const MAX_URI_LENGTH = 200;
const GONE = /not found|permission denied|not allowed to read|unauthorized access/;

const argument = (text: string): string => text.replaceAll('\0', '').slice(0, MAX_ARGUMENT);
const flags = (options: object): string[] =>
  Object.entries(options).flatMap(([name, value]) => (value === undefined ? [] : [`--${name}=${String(value)}`]));

const parseBag = (text: string): Databag => (JSON.parse(text || 'null') ?? {}) as Databag;

/** Juju reads `--file` as YAML 1.1, which forbids or folds some characters that JSON leaves raw. */
export function fileInput(values: Databag): string {
  return JSON.stringify(values, (_key, value: unknown) =>
    typeof value === 'string' ? Buffer.from(value).toString() : value,
  ).replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (raw) => `\\u${raw.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Juju's hook tools, typed. A relation or secret that is gone reads as absent, and a write to one gives false. */
export class HookTools {
  constructor(private readonly juju: JujuBoundary) {}

  private checked(tool: string, result: ToolResult, tolerated?: RegExp): string | undefined {
    if (result.exitCode === 0) return result.stdout;
    if (tolerated?.test(result.stderr)) return undefined;
    throw new HookToolError(tool, result);
  }

  private run(tool: string, args: string[], tolerated?: RegExp, stdin?: string): string | undefined {
    return this.checked(tool, this.juju.call(tool, args, stdin), tolerated);
  }

  private read<T>(tool: string, args: string[], tolerated?: RegExp): T | undefined {
    return (JSON.parse(this.run(tool, ['--format=json', ...args], tolerated) || 'null') as T | null) ?? undefined;
  }

  configGet(): Record<string, unknown> {
    return this.read('config-get', []) ?? {};
  }

  isLeader(): boolean {
    return this.read('is-leader', [], /leadership status unknown/) ?? false;
  }

  /** Juju 4 has no leader settings. Only for reading what an older charm left behind. */
  legacyLeaderSettings(): Databag {
    return this.read('leader-get', [], /./) ?? {};
  }

  relationIds(endpoint: string): string[] {
    return this.read('relation-ids', [endpoint]) ?? [];
  }

  relationUnits(relation: string): string[] {
    return this.read('relation-list', ['-r', relation], GONE) ?? [];
  }

  relationApplication(relation: string): string | undefined {
    return this.read('relation-list', ['-r', relation, '--app'], GONE);
  }

  relationModel(relation: string): string | undefined {
    return this.read<{ uuid: string }>('relation-model-get', ['-r', relation], GONE)?.uuid;
  }

  unitBags(relation: string, units: readonly string[]): Databag[] {
    const argLists = units.map((unit) => ['--format=json', '-r', relation, '-', unit]);
    const results =
      this.juju.callEach?.('relation-get', argLists) ?? argLists.map((args) => this.juju.call('relation-get', args));
    return results.map((result) => parseBag(this.checked('relation-get', result, GONE) ?? ''));
  }

  appBag(relation: string, application: string): Databag {
    return parseBag(this.run('relation-get', ['--format=json', '-r', relation, '--app', '-', application], GONE) ?? '');
  }

  /** Merges; an empty value deletes. Also false when leadership has been lost. */
  relationSet(relation: string, bag: 'unit' | 'app', values: Databag): boolean {
    const args = ['-r', relation, ...(bag === 'app' ? ['--app'] : []), '--file', '-'];
    const tolerated = /not found|permission denied|cannot write relation settings/;
    return this.run('relation-set', args, tolerated, fileInput(values)) !== undefined;
  }

  stateGet(): Databag {
    return this.read('state-get', []) ?? {};
  }

  stateSet(values: Databag): void {
    this.run('state-set', ['--file', '-'], undefined, fileInput(values));
  }

  stateDelete(key: string): void {
    this.run('state-delete', ['--', key]);
  }

  statusGet(): { status: string; message: string } | undefined {
    return this.read('status-get', ['--include-data']);
  }

  statusSet(of: 'unit' | 'app', name: StatusName, message: string): boolean {
    const args = [...(of === 'app' ? ['--application'] : []), name, '--', argument(message)];
    return this.run('status-set', args, /not the leader/) !== undefined;
  }

  applicationVersionSet(version: string): void {
    this.run('application-version-set', ['--', argument(version)]);
  }

  log(level: LogLevel, message: string): void {
    this.run('juju-log', ['--log-level', level, '--', argument(message)]);
  }

  actionGet(): Record<string, unknown> {
    return this.read('action-get', []) ?? {};
  }

  /** Dots in a key nest. */
  actionSet(results: Databag): void {
    const pairs = Object.entries(results).map(([key, value]) => argument(`${key}=${value}`));
    if (pairs.length > 0) this.run('action-set', pairs);
  }

  actionFail(message: string): void {
    this.run('action-fail', ['--', argument(message)]);
  }

  actionLog(message: string): void {
    this.run('action-log', ['--', argument(message)]);
  }

  /** False when another unit of the machine has the port. */
  openPort(port: string): boolean {
    return this.run('open-port', [port], /conflicts/) !== undefined;
  }

  closePort(port: string): void {
    this.run('close-port', [port]);
  }

  openedPorts(): string[] {
    return this.read('opened-ports', []) ?? [];
  }

  unitAddress(which: 'private-address' | 'public-address'): string | undefined {
    return this.read('unit-get', [which], /no (public|private) address|(public|private) address not found/);
  }

  /** The addresses in Juju's order, which may change when its daemon restarts. */
  networkInterfaces(binding: string): ListedNetwork {
    const found = this.read<{
      'bind-addresses'?: { 'interface-name'?: string; addresses?: { value: string; cidr: string }[] }[];
      'ingress-addresses'?: string[];
      'egress-subnets'?: string[];
    }>('network-get', [binding], /no network config found/);
    const addresses = (found?.['bind-addresses'] ?? []).flatMap(({ 'interface-name': device = '', addresses }) =>
      (addresses ?? []).map(({ value, cidr }) => ({ device, value, cidr })),
    );
    return {
      addresses,
      ingressAddresses: found?.['ingress-addresses'] ?? [],
      egressSubnets: found?.['egress-subnets'] ?? [],
    };
  }

  /** The addresses that Juju lists first. A charm should use `binding`, whose choice is steady. */
  networkGet(binding: string): Network {
    const { addresses, ingressAddresses, egressSubnets } = this.networkInterfaces(binding);
    return {
      address: addresses[0]?.value,
      ingressAddress: ingressAddresses[0],
      addresses: addresses.map(({ value, cidr }) => ({ value, cidr })),
      egressSubnets,
    };
  }

  goalState(): GoalState {
    const found = this.read<Partial<GoalState>>('goal-state', [], /saas application .* not found/);
    if (!found) throw new GoalStateUnavailable();
    return { units: found.units ?? {}, relations: found.relations ?? {} };
  }

  credentialGet(): CloudSpec | undefined {
    return this.read('credential-get', [], /permission denied/);
  }

  resourceGet(name: string): string | undefined {
    return this.run('resource-get', [name], /could not download resource/)?.trim();
  }

  storageList(name: string): string[] {
    return this.read('storage-list', [name]) ?? [];
  }

  storageGet(id: string): { kind: 'filesystem' | 'block'; location: string } | undefined {
    return this.read('storage-get', ['-s', id], /not found|not provisioned/);
  }

  storageAdd(name: string, count: number): void {
    this.run('storage-add', [`${name}=${count}`]);
  }

  /** Reboots once this hook has succeeded. */
  reboot(): void {
    this.run('juju-reboot', []);
  }

  secretGet(uri: string, revision: 'tracked' | 'peek' | 'refresh'): Databag | undefined {
    // The URI may come from another charm's bag, and no process can be given such an argument.
    if (uri.length > MAX_URI_LENGTH || uri.includes('\0')) return undefined;
    const args = [...(revision === 'tracked' ? [] : [`--${revision}`]), '--', uri];
    return this.read('secret-get', args, new RegExp(`${GONE.source}|not valid`));
  }

  secretInfo(secret: { uri: string } | { label: string }): SecretInfo | undefined {
    const args = 'uri' in secret ? [secret.uri] : [`--label=${secret.label}`];
    const [entry] = Object.entries(
      this.read<Record<string, Omit<SecretInfo, 'id'>>>('secret-info-get', args, GONE) ?? {},
    );
    return entry && { ...entry[1], id: entry[0] };
  }

  secretIds(): string[] {
    return this.read('secret-ids', []) ?? [];
  }

  /** Gives the URI, or undefined when leadership has been lost. */
  secretAdd(content: Databag, options: SecretOptions): string | undefined {
    return this.juju.withFile(fileInput(content), (path) =>
      this.run('secret-add', [...flags(options), '--file', path], /not the leader/)?.trim(),
    );
  }

  secretSet(uri: string, content: Databag, options: Omit<SecretOptions, 'owner'> = {}): void {
    this.juju.withFile(fileInput(content), (path) =>
      this.run('secret-set', [uri, ...flags(options), '--file', path], /not the leader/),
    );
  }

  secretGrant(uri: string, relation: string, unit?: string): boolean {
    const tolerated = /not found|not the leader|unit level grants need to be revoked/;
    return this.run('secret-grant', [uri, '-r', relation, ...flags({ unit })], tolerated) !== undefined;
  }

  secretRevoke(uri: string, relation: string, unit?: string): void {
    this.run('secret-revoke', [uri, '-r', relation, ...flags({ unit })], /not found|not the leader/);
  }

  secretRemove(uri: string, revision?: number): void {
    this.run('secret-remove', [uri, ...flags({ revision })], /not found|not the leader/);
  }
}
