import type { StorageInfo } from '../model/index.js';
import type { MemoryMachine } from './memory-machine.js';

type Files = MemoryMachine['files'];

/** By machine and mount point, the files that a mount covers. */
const covered = new WeakMap<MemoryMachine, Map<string, Files>>();

function takeFiles({ files }: MemoryMachine, directory: string): Files {
  const taken = new Map([...files].filter(([path]) => path.startsWith(directory.replace(/\/?$/, '/'))));
  for (const path of taken.keys()) files.delete(path);
  return taken;
}

/** New storage is empty, whatever was in its directory before. */
export function mount(machine: MemoryMachine, { location }: StorageInfo): void {
  const mounts = covered.get(machine) ?? new Map<string, Files>();
  covered.set(machine, mounts.set(location, takeFiles(machine, location)));
}

export function unmount(machine: MemoryMachine, { location }: StorageInfo): void {
  takeFiles(machine, location);
  for (const [path, file] of covered.get(machine)?.get(location) ?? []) machine.files.set(path, file);
  covered.get(machine)?.delete(location);
}

/** What `resource-get` writes is Juju's doing, and so no effect of the charm's. */
export function download(machine: MemoryMachine, content: string, path: string): void {
  if (machine.readFile(path) === content) return;
  if (machine.diskFull) throw new Error(`write ${path}: no space left on device`);
  machine.files.set(path, { content, mode: 0o644 });
}
