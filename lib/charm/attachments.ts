// How a charm declares Juju's storage and resources, and what that comes to in its metadata.
import { checkKeys, checkUnique, keysOf, Mistake } from '../plan/mistake.js';

/** Storage that Juju attaches to each unit. By default it is one file system, which the unit has before `install`. */
export interface StorageDeclaration {
  description?: string;
  /** Default: `filesystem`. */
  type?: 'filesystem' | 'block';
  /** Where a file system is mounted, or with `multiple` the directory above. Default: Juju chooses. */
  location?: string;
  /** Such as `10G`. */
  minimumSize?: string;
  readOnly?: boolean;
  /** A unit has none until the operator asks for it, and it can be detached. */
  optional?: boolean;
  /** A unit may have several. By default there is no least and no most. */
  multiple?: { minimum?: number; maximum?: number };
}

/** A file that the operator gives with `--resource` or `juju attach-resource`. */
export interface ResourceDeclaration {
  description?: string;
  /** What the file is called on the unit. Juju takes only a file with the same extension. */
  filename: string;
}

/** A resource on the unit. Juju overwrites the file when another is attached, so only the sum tells them apart. */
export interface ResourceFile {
  path: string;
  sha256: string;
}

export interface Attachments {
  /** Juju storage by name. `observe` sees where each is mounted. */
  storage?: Record<string, StorageDeclaration>;
  /** Juju resources by name. `observe` sees each one's file. */
  resources?: Record<string, ResourceDeclaration>;
}

type WithMetadata = Attachments & { metadata?: Record<string, unknown> };

const STORAGE_KEYS = keysOf<StorageDeclaration>({
  ...{ description: true, type: true, location: true, minimumSize: true },
  ...{ readOnly: true, optional: true, multiple: true },
});
const RESOURCE_KEYS = keysOf<ResourceDeclaration>({ description: true, filename: true });

function storageFault(
  name: string,
  { type, location, minimumSize, multiple = {} }: StorageDeclaration,
): string | undefined {
  const { minimum = 0, maximum = Math.max(minimum, 1) } = multiple;
  if (!/^[a-z][a-z0-9]*(-[a-z0-9]*[a-z][a-z0-9]*)*$/.test(name))
    return 'needs a name of lower-case letters and digits, with a letter first and in each part between hyphens';
  if (location !== undefined && type === 'block') return 'is a block device, which has no location';
  if (location !== undefined && !/^\/(?!var\/lib\/juju\/storage)./.test(location))
    return `has the location ${location}, which must be an absolute path outside /var/lib/juju/storage`;
  if (minimumSize !== undefined && !/^\d+(\.\d+)?[MGTP](i?B)?$/.test(minimumSize))
    return `has the minimumSize ${minimumSize}, which must be a size such as 10G`;
  if (![minimum, maximum].every(Number.isInteger) || minimum < 0 || maximum < Math.max(minimum, 1))
    return 'needs whole numbers in multiple, with a maximum of at least 1 and at least the minimum';
  return undefined;
}

/** The names of the typed storage, and of that which is declared under `metadata`. */
export const storageNames = ({ storage, metadata }: WithMetadata): string[] =>
  [storage, metadata?.storage].flatMap((declared) => Object.keys(declared ?? {}));

export function checkAttachments(charm: WithMetadata): void {
  const { storage = {}, resources = {}, metadata } = charm;
  checkUnique('storage', storageNames(charm));
  checkUnique('resource', [...Object.keys(resources), ...Object.keys(metadata?.resources ?? {})]);
  for (const [name, declared] of Object.entries(storage)) {
    checkKeys(`the storage ${name}`, declared, STORAGE_KEYS);
    checkKeys(`multiple of the storage ${name}`, declared.multiple ?? {}, ['minimum', 'maximum']);
    const fault = storageFault(name, declared);
    if (fault) throw new Mistake(`the storage ${name} ${fault}`);
  }
  for (const [name, declared] of Object.entries(resources)) {
    checkKeys(`the resource ${name}`, declared, RESOURCE_KEYS);
    if (!/^[^/]+$/.test(declared.filename ?? ''))
      throw new Mistake(`the resource ${name} needs a filename with no / in it`);
  }
  // Juju downloads all of a unit's resources into one directory, where one would overwrite the other.
  checkUnique(
    'resource filename',
    Object.values(resources).map(({ filename }) => filename),
  );
}

function storageEntry(declared: StorageDeclaration): object {
  const { type = 'filesystem', description, location, minimumSize, readOnly, optional, multiple } = declared;
  const range = multiple ? `${multiple.minimum ?? 0}-${multiple.maximum ?? ''}` : optional && '0-1';
  return {
    type,
    description,
    location,
    'minimum-size': minimumSize,
    'read-only': readOnly,
    ...(range && { multiple: { range } }),
  };
}

/** The keys `storage` and `resources` of `metadata.yaml`, for a charm that has typed ones. */
export function attachmentsMetadata({ storage, resources, metadata }: WithMetadata): Record<string, unknown> {
  const section = <T>(key: string, typed: Record<string, T> = {}, entry: (declared: T) => object): object => {
    const entries = Object.entries(typed).map(([name, declared]) => [name, entry(declared)] as const);
    return entries.length > 0 ? { [key]: { ...(metadata?.[key] as object), ...Object.fromEntries(entries) } } : {};
  };
  return {
    ...section('storage', storage, storageEntry),
    ...section('resources', resources, (declared) => ({ type: 'file', ...declared })),
  };
}
