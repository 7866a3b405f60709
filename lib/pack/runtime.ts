import { readFileSync } from 'node:fs';
import { readElf, type ElfNeeds } from './elf.js';
import { PackError } from './error.js';
import { sha256 } from './files.js';

export interface Runtime {
  bytes: Buffer;
  sha256: string;
  version: string;
  /** The architecture as Juju names it, such as `amd64`. */
  architecture: string;
}

export const DEFAULT_BASE = '24.04';
const OLDEST_NODE = '20.20';
const REMEDY = 'give --node 24 to fetch an official Linux build, or the path of its bin/node';

const PLATFORMS: Record<number, { architecture: string; loader: string }> = {
  62: { architecture: 'amd64', loader: '/lib64/ld-linux-x86-64.so.2' },
  183: { architecture: 'arm64', loader: '/lib/ld-linux-aarch64.so.1' },
  21: { architecture: 'ppc64el', loader: '/lib64/ld64.so.2' },
  22: { architecture: 's390x', loader: '/lib/ld64.so.1' },
};

/** apt itself needs these libraries, so even the smallest Ubuntu has them. */
const BASE_LIBRARIES = [
  ...['libc.so.6', 'libm.so.6', 'libdl.so.2', 'libpthread.so.0', 'librt.so.1', 'libutil.so.1', 'libresolv.so.2'],
  ...['libstdc++.so.6', 'libgcc_s.so.1', 'libz.so.1', 'libzstd.so.1'],
];
/** The newest symbol versions on Ubuntu 22.04, which is the oldest base that a charm can declare. */
const NEWEST_SYMBOLS: Record<string, string> = { GLIBC: '2.35', GLIBCXX: '3.4.30', CXXABI: '1.3.13', GCC: '12.0.0' };

const isNewer = (version: string, than: string): boolean => version.localeCompare(than, 'en', { numeric: true }) > 0;

function missingOnUbuntu({ interpreter, libraries, versions }: ElfNeeds, loader: string): string[] {
  const tooNew = (symbol: string): boolean => {
    const [, family = '', version = ''] = /^([A-Z]+)_([\d.]+)$/.exec(symbol) ?? [];
    return isNewer(version, NEWEST_SYMBOLS[family] ?? version);
  };
  return [
    ...(interpreter === undefined || interpreter === loader ? [] : [interpreter]),
    ...libraries.filter((library) => !BASE_LIBRARIES.includes(library) && !loader.endsWith(`/${library}`)),
    ...new Set(versions.filter(tooNew)),
  ];
}

/** Finds the version in the binary's bytes. The binary may be for another architecture, so it cannot be run. */
function versionOf(bytes: Buffer): string | undefined {
  const marker = 'node.js/v';
  for (let at = bytes.lastIndexOf(marker); at > 0; at = bytes.lastIndexOf(marker, at - 1)) {
    const version = /^\d+\.\d+\.\d+/.exec(bytes.toString('latin1', at + marker.length, at + 32));
    if (version) return version[0];
  }
  return undefined;
}

/** Reads a Node binary, and refuses one that a unit could not run. */
export function readRuntime(path: string): Runtime {
  const refusal = (reason: string): Error => new PackError(`the Node runtime ${path} ${reason}; ${REMEDY}`);
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    throw refusal(`cannot be read (${(error as NodeJS.ErrnoException).code})`);
  }
  const needs = readElf(bytes);
  if (!needs) throw refusal('is not a whole 64-bit Linux program');
  const platform = PLATFORMS[needs.machine];
  if (!platform) throw refusal('is not for amd64, arm64, ppc64el or s390x');
  const missing = missingOnUbuntu(needs, platform.loader);
  if (missing.length > 0) throw refusal(`needs ${missing.join(', ')}, which a plain Ubuntu 22.04 lacks`);
  const version = versionOf(bytes);
  if (!version) throw refusal('is not Node');
  if (isNewer(OLDEST_NODE, version)) throw refusal(`is version ${version}, but a charm needs ${OLDEST_NODE} or later`);
  return { bytes, sha256: sha256(bytes), version, architecture: platform.architecture };
}

/** Node's schedule: up to 26, two majors a year of which the odd one is short-lived; from then on, one a year. */
function endOfLife(major: number): string {
  if (major > 26) return `${2003 + major}-04-30`;
  return major % 2 === 0 ? `${2016 + major / 2}-04-30` : `${2014 + (major - 1) / 2}-06-01`;
}

export function endOfLifeWarning(version: string, now: Date): string | undefined {
  const date = endOfLife(parseInt(version, 10));
  if (now.toISOString().slice(0, 10) <= date) return undefined;
  return `Node ${version} has had no security fixes since ${date}; for production, pack a supported release, as with --node 24`;
}
