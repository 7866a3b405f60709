import type { HookContext } from '../context.js';
import { tagOf } from '../state.js';
import { parseDirective, type Directive } from '../storage-specs.js';
import { instancesOf } from '../storage.js';
import { ModelError } from '../types.js';
import { ALL_FORMATS, UsageError, type Call, type Tool } from './command.js';

function storageGet({ unit, operation }: HookContext, call: Call): unknown {
  const id = call.value('s') ?? (operation.kind === 'hook' ? operation.storage : undefined);
  if (id === undefined) throw new UsageError('no storage instance specified');
  if (!/^[a-z][a-z0-9-]*\/\d+$/.test(id))
    throw new UsageError(`invalid value "${id}" for option -s: invalid storage ID "${id}"`);
  const storage = unit.storage?.get(id);
  if (!storage)
    throw new UsageError(`invalid value "${id}" for option -s: storage attachment ${id}:${unit.name} not found`);
  const { kind, location } = storage;
  const [key] = call.args;
  if (key === undefined) return { kind, location };
  if (key === 'kind' || key === 'location') return storage[key];
  throw new ModelError(`invalid storage attribute "${key}"`);
}

function directiveIn(name: string, text: string): Directive {
  try {
    return parseDirective(name, text);
  } catch (cause) {
    throw new UsageError((cause as Error).message, { cause });
  }
}

/** Juju looks at the names and the counts only when it commits the hook. */
function storageAdd({ addedStorage }: HookContext, call: Call): void {
  call.required(0, 'storage add requires a storage directive');
  for (const arg of call.args) {
    const [name = '', text = '1'] = arg.split('=');
    const { count, ...others } = directiveIn(name, text);
    if (Object.keys(others).length > 0) throw new UsageError(`only count can be specified for "${name}"`);
    addedStorage.set(name, (addedStorage.get(name) ?? 0) + count);
  }
}

/** The path has no line end after it. */
function resourceGet({ world, unit, application }: HookContext, call: Call): string {
  const name = call.required(0, 'missing required resource name');
  const [resource, filename] = [application.resources?.get(name), application.charm.resources?.get(name)];
  if (resource === undefined) {
    const { uuid, hookEnvironment } = world.state.settings;
    const path = `model/${uuid}/units/${tagOf(unit.name)}/resources/${name}`;
    const request = `Get https://${hookEnvironment.JUJU_API_ADDRESSES ?? 'controller'}/${path}`;
    const reason = filename
      ? `while getting resource from charmhub: resource "${name}" not found`
      : `resource#${unit.application}/${name} not found`;
    throw new ModelError(`could not download resource: HTTP request failed: ${request}: ${reason}`);
  }
  const path = `/var/lib/juju/agents/${tagOf(unit.name)}/resources/${filename}`;
  try {
    world.download(resource, unit.machine, path);
  } catch (cause) {
    throw new ModelError(`could not download resource: ${(cause as Error).message}`, { cause });
  }
  return path;
}

export const storageTools: Record<string, Tool> = {
  'storage-list': {
    usage: '[<storage-name>]',
    formats: ALL_FORMATS,
    maxArgs: 1,
    run: ({ unit }, { args }) => instancesOf(unit, args[0]).map(({ id }) => id),
  },
  'storage-get': { usage: '[<key>]', options: ['s='], formats: ALL_FORMATS, maxArgs: 1, run: storageGet },
  'storage-add': { usage: '<charm storage name>[=count] ...', run: storageAdd },
  'resource-get': { usage: '<resource name>', maxArgs: 1, run: resourceGet },
};
