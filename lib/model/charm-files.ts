import { isOptionType, typedValue } from './config.js';
import { isRecord } from './state.js';
import { readStorageSpec } from './storage-specs.js';
import {
  ModelError,
  type ActionSpec,
  type CharmRevision,
  type CharmSource,
  type Endpoint,
  type OptionSpec,
} from './types.js';

export const ACTION_NAME = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/;
const ENDPOINT_NAME = /^[a-z][a-z0-9]*([_-][a-z0-9]+)*$/;
const RESERVED = /^juju(-|$)/;
const ROLES = { provides: 'provider', requires: 'requirer', peers: 'peer' } as const;

export const JUJU_INFO: Endpoint = { name: 'juju-info', role: 'provider', interface: 'juju-info', scope: 'global' };

function entries(section: unknown, what: string): [string, unknown][] {
  if (section === undefined || section === null) return [];
  if (!isRecord(section)) throw new ModelError(`${what}: expected map, got ${JSON.stringify(section)}`);
  return Object.entries(section);
}

function text(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

function readEndpoints(charm: string, metadata: Record<string, unknown>): Map<string, Endpoint> {
  const endpoints = new Map<string, Endpoint>();
  for (const [section, role] of Object.entries(ROLES)) {
    for (const [name, given] of entries(metadata[section], `metadata: ${section}`)) {
      const spec: Record<string, unknown> = isRecord(given) ? given : { interface: given };
      const scope = spec.scope === 'container' ? 'container' : 'global';
      if (!text(spec.interface)) throw new ModelError(`metadata: ${section}.${name}.interface: expected string`);
      if (!ENDPOINT_NAME.test(name)) throw new ModelError(`charm "${charm}" has an invalid relation name: "${name}"`);
      if (endpoints.has(name)) throw new ModelError(`charm "${charm}" using a duplicated relation name: "${name}"`);
      const attaches = metadata.subordinate === true && role === 'requirer' && scope === 'container';
      if (RESERVED.test(name) && !attaches) {
        throw new ModelError(`charm "${charm}" using a reserved relation name: "${name}"`);
      }
      if (role !== 'requirer' && RESERVED.test(text(spec.interface))) {
        throw new ModelError(
          `charm "${charm}" relation "${name}" using a reserved interface: "${text(spec.interface)}"`,
        );
      }
      const limit = typeof spec.limit === 'number' ? spec.limit : undefined;
      endpoints.set(name, { name, role, interface: text(spec.interface), scope, limit });
    }
  }
  return endpoints;
}

function readOptions(config: unknown): Map<string, OptionSpec> {
  const options = new Map<string, OptionSpec>();
  if (config === undefined) return options;
  if (!isRecord(config) || !('options' in config)) throw new ModelError('invalid config: empty configuration');
  for (const [name, given] of entries(config.options, 'invalid config: options')) {
    const spec = isRecord(given) ? given : {};
    const type = spec.type ?? 'string';
    if (!isOptionType(type)) {
      throw new ModelError(`invalid config: option "${name}" has unknown type ${JSON.stringify(type)}`);
    }
    const value = spec.default ?? undefined;
    const fallback = value === undefined ? undefined : typedValue(name, type, value);
    options.set(name, { type, description: text(spec.description), default: fallback });
  }
  return options;
}

function readActions(file: unknown): Map<string, ActionSpec> {
  const actions = new Map<string, ActionSpec>();
  for (const [name, given] of entries(file, 'actions')) {
    if (!ACTION_NAME.test(name)) throw new ModelError(`bad action name ${name}`);
    if (RESERVED.test(name)) throw new ModelError(`cannot use action name ${name}: the "juju-" prefix is reserved`);
    const { description, params, parallel, ...rest } = isRecord(given) ? given : ({} as Record<string, unknown>);
    delete rest['execution-group'];
    const schema = { ...rest, type: 'object', properties: params ?? {} };
    JSON.stringify(schema, (key, value: unknown) => {
      if (key !== '$ref' && key !== '$schema') return value;
      throw new ModelError(`schema key "${key}" not compatible with this version of juju`);
    });
    actions.set(name, { description: text(description) || 'No description', parallel: parallel === true, schema });
  }
  return actions;
}

function readFilename(name: string, given: unknown): string {
  const { type = 'file', filename } = isRecord(given) ? given : ({} as Record<string, unknown>);
  if (type !== 'file') return name;
  if (!text(filename)) throw new ModelError(`resource "${name}": resource missing filename`);
  if (text(filename).includes('/')) throw new ModelError(`resource "${name}": filename cannot contain "/"`);
  return text(filename);
}

function holds(assumption: unknown, jujuVersion: string): boolean {
  const each = (item: unknown): boolean => holds(item, jujuVersion);
  if (Array.isArray(assumption)) return assumption.every(each);
  if (isRecord(assumption)) {
    return Array.isArray(assumption['any-of']) ? assumption['any-of'].some(each) : each(assumption['all-of']);
  }
  const [, feature, operator, version = ''] = /^\s*([\w-]+)\s*(?:(>=|<)\s*([\d.]+))?\s*$/.exec(text(assumption)) ?? [];
  if (feature !== 'juju') return false;
  return !operator || jujuVersion.localeCompare(version, 'en', { numeric: true }) >= 0 === (operator === '>=');
}

/** Checks a charm's files as Juju does on upload. Without `jujuVersion`, `assumes` is not checked. */
export function readCharm(source: CharmSource, jujuVersion: string | undefined): Omit<CharmRevision, 'revision'> {
  const { metadata } = source;
  if (!isRecord(metadata) || !text(metadata.name)) throw new ModelError('metadata: name: expected string, got nothing');
  const name = text(metadata.name);
  const endpoints = readEndpoints(name, metadata);
  const subordinate = metadata.subordinate === true;
  if (subordinate && ![...endpoints.values()].some(({ role, scope }) => role === 'requirer' && scope === 'container')) {
    throw new ModelError(`subordinate charm "${name}" lacks "requires" relation with container scope`);
  }
  if (jujuVersion !== undefined && !holds(metadata.assumes ?? [], jujuVersion)) {
    throw new ModelError(
      `Charm cannot be deployed because:\n  - it assumes ${JSON.stringify(metadata.assumes)}, ` +
        `and this is a machine model on Juju ${jujuVersion}`,
    );
  }
  return {
    name,
    ref: source.ref,
    subordinate,
    endpoints,
    extraBindings: entries(metadata['extra-bindings'], 'metadata: extra-bindings').map(([binding]) => binding),
    options: readOptions(source.config),
    actions: readActions(source.actions),
    storage: new Map(
      entries(metadata.storage, 'metadata: storage').map(([key, given]) => [key, readStorageSpec(key, given)]),
    ),
    resources: new Map(
      entries(metadata.resources, 'metadata: resources').map(([key, given]) => [key, readFilename(key, given)]),
    ),
  };
}
