import type { StorageInfo } from '../model/index.js';
import type { MemoryMachine } from './memory-machine.js';

type Contents = Pick<MemoryMachine, 'files' | 'directories'>;

/** By machine and mount point, what a mount covers. */
const covered = new WeakMap<MemoryMachine, Map<string, Contents>>();

function takeFrom<T>(entries: Map<string, T>, directory: string): Map<string, T> {
  const taken = new Map([...entries].filter(([path]) => `${path}/`.startsWith(directory.replace(/\/?$/, '/'))));
  for (const path of taken.keys()) entries.delete(path);
  return taken;
}

function take({ files, directories }: MemoryMachine, directory: string): Contents {
  return { files: takeFrom(files, directory), directories: takeFrom(directories, directory) };
}

export function makeMountPoint({ directories }: MemoryMachine, { kind, location }: StorageInfo): void {
  if (kind === 'filesystem' && !directories.has(location))
    directories.set(location, { mode: 0o755, owner: 'root:root' });
}

/** New storage is empty and belongs to root, whatever was in its directory before. */
export function mount(machine: MemoryMachine, storage: StorageInfo): void {
  const mounts = covered.get(machine) ?? new Map<string, Contents>();
  covered.set(machine, mounts.set(storage.location, take(machine, storage.location)));
  makeMountPoint(machine, storage);
}

export function unmount(machine: MemoryMachine, { location }: StorageInfo): void {
  take(machine, location);
  const { files = [], directories = [] } = covered.get(machine)?.get(location) ?? {};
  for (const [path, file] of files) machine.files.set(path, file);
  for (const [path, directory] of directories) machine.directories.set(path, directory);
  covered.get(machine)?.delete(location);
}

/** What `resource-get` writes is Juju's doing, and so no effect of the charm's. */
export function download(machine: MemoryMachine, content: string, path: string): void {
  if (machine.readFile(path) === content) return;
  if (machine.diskFull) throw new Error(`write ${path}: no space left on device`);
  machine.files.set(path, { content, mode: 0o644 });
}
