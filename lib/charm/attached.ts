// The storage and the resources that a unit has. Juju is asked only when the charm looks and a hook has told of a change.
import type { ResourceFile } from './attachments.js';
import type { Context, Declaration } from './definition.js';
import type { Hook } from './hook.js';
import { lazy } from './lazy.js';
import type { Session } from './session.js';
import type { StoredUnitState } from './stored.js';

/** Charmhub has no resource without a file, so publishers upload an empty one. */
const EMPTY_FILE = 'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855';

export const isDetaching = ({ name, isAction }: Hook): boolean => !isAction && name.endsWith('-storage-detaching');

/** Forgets what this hook may have outdated. An operator can skip a hook, so storage is asked for again now and then. */
export function reviewAttached({ name, storage, thorough }: Hook, state: StoredUnitState): void {
  if (storage || thorough) delete state.storage;
  for (const resource of Object.values(state.resources ?? {})) {
    if (name === 'upgrade-charm' || (thorough && !resource.file)) resource.stale = true;
  }
}

function locationsOf({ tools, store: { framework } }: Session, name: string): Record<string, string> {
  const known = framework.storage?.[name];
  if (known) return known;
  const ids = tools.storageList(name).sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  // Juju also lists storage that it has yet to provision. That gets a hook of its own.
  const found = ids.map((id) => [id, tools.storageGet(id)?.location ?? ''] as const).filter(([, location]) => location);
  return ((framework.storage ??= {})[name] = Object.fromEntries(found));
}

function fileOf({ tools, machine, store: { framework } }: Session, name: string): ResourceFile | undefined {
  const known = framework.resources?.[name];
  if (known && !known.stale) return known.file;
  const path = tools.resourceGet(name);
  // A resource cannot be taken away, so this download has failed, and the next hook tries again.
  if (path === undefined && known?.file) return known.file;
  const sha256 = path && machine.fileDigest(path);
  const file = path && sha256 && sha256 !== EMPTY_FILE ? { path, sha256 } : undefined;
  (framework.resources ??= {})[name] = { file };
  return file;
}

function onDemand<T>(declared: Record<string, T> = {}, read: (name: string, declaration: T) => unknown): object {
  const values = {};
  for (const [name, declaration] of Object.entries(declared)) {
    Object.defineProperty(values, name, { get: lazy(() => read(name, declaration)), enumerable: true });
  }
  return values;
}

/** `without` is the id of storage to leave out. By default it is that which is detaching. */
export function attachedOf(
  session: Session,
  without = isDetaching(session.hook) ? session.hook.storage?.id : undefined,
): Pick<Context<Declaration>, 'storage' | 'resources'> {
  const storage = onDemand(session.charm.storage, (name, { multiple }) => {
    const locations = Object.entries(locationsOf(session, name)).flatMap(([id, location]) =>
      id === without ? [] : location,
    );
    // What Juju lists in this hook is out of date once it has ended.
    if (isDetaching(session.hook)) delete session.store.framework.storage;
    return multiple ? locations : locations[0];
  });
  const resources = onDemand(session.charm.resources, (name) => fileOf(session, name));
  return { storage, resources } as ReturnType<typeof attachedOf>;
}
