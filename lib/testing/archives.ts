// The archives that a machine in memory can fetch, and the versions that it has unpacked.
import { MachineError } from '../plan/machine.js';

/** Contents by name. */
type Files = Record<string, string>;

export class Archives {
  readonly #bySource = new Map<string, { sha256: string; files: Files }>();
  readonly #byVersion = new Map<string, Files>();

  define(source: string, sha256: string, files: Files): void {
    this.#bySource.set(source, { sha256, files });
  }

  isUnpacked(version: string): boolean {
    return this.#byVersion.has(version);
  }

  /** A version that was unpacked before needs no source, as in a rollback. */
  unpack(path: string, version: string, source: string): Files {
    const files = this.#byVersion.get(version) ?? this.#fetch(path, version, source);
    this.#byVersion.set(version, files);
    return files;
  }

  #fetch(path: string, version: string, source: string): Files {
    const archive = this.#bySource.get(source);
    if (!archive) throw new MachineError(`there is no archive at ${source}; make one with defineArchive`);
    if (!version.startsWith(archive.sha256))
      throw new MachineError(
        `the archive for ${path} has the sha256 ${archive.sha256}, but ${version.slice(0, 64)} is wanted; correct one of them`,
      );
    return archive.files;
  }
}
