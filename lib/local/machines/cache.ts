import { existsSync, readFileSync } from 'node:fs';
import { chmod, mkdir, mkdtemp, readdir, rename, rm, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { goEntry, goPrograms } from './go-programs.js';
import { asset, errorCode, findCommand, runOnHost } from './system.js';
import type { CacheEntry } from './types.js';

const LAYOUT = 'v1';
const ABANDONED_AFTER_MS = 3_600_000;
const KUBERNETES_PROGRAMS = [
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'kubelet',
  'kube-proxy',
  'kubectl',
];

export function cacheDirectory(env: NodeJS.ProcessEnv = process.env): string {
  const named = env.JUJU_LOCAL_CACHE?.trim();
  return resolve(named || join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'juju-local'), LAYOUT);
}

export function findCondaClient(path: string): string | undefined {
  return ['micromamba', 'mamba', 'conda'].map((name) => findCommand(name, path)).find(Boolean);
}

/** Debian packages are cached by the host's release, whose libraries they are linked with. */
function hostRelease(): string {
  const release = existsSync('/etc/os-release') ? readFileSync('/etc/os-release', 'utf8') : '';
  return ['ID', 'VERSION_ID']
    .map((key) => new RegExp(`^${key}="?([\\w.]+)`, 'm').exec(release)?.[1] ?? 'any')
    .join('-');
}

/** An apt repository with one package and what it depends on. */
export function packageEntry(name: string): CacheEntry {
  if (!/^[a-z0-9][a-z0-9+.-]{1,99}$/.test(name)) {
    throw new Error(
      `${JSON.stringify(name)} is not a Debian package's name; give one such as redis-server, with no version`,
    );
  }
  return {
    name: `package-${hostRelease()}-${name}`,
    title: `the package ${name}`,
    script: asset('scripts/fetch-package.sh'),
    args: [name],
  };
}

export function systemEntry(): CacheEntry {
  return {
    name: `system-${hostRelease()}`,
    title: 'etcd, containerd and the network tools',
    script: asset('scripts/fetch-apt.sh'),
    args: [],
  };
}

function condaEntry(name: string, title: string, packages: string[], programs: string[]): CacheEntry {
  const client = findCondaClient(process.env.PATH ?? '') ?? '';
  return { name, title, script: asset('scripts/fetch-conda.sh'), args: [client, programs.join(' '), ...packages] };
}

export function corednsEntry(): CacheEntry {
  return condaEntry('coredns', 'CoreDNS', ['coredns'], ['coredns']);
}

export function kubernetesEntry(minor: string): CacheEntry {
  if (!/^1\.\d{1,3}$/.test(minor)) {
    throw new Error(`${JSON.stringify(minor)} is not a Kubernetes minor version; give one such as 1.34`);
  }
  const packages = [`kubernetes-server=${minor}`, `kubernetes-client=${minor}`];
  return condaEntry(`kubernetes-${minor}`, `Kubernetes ${minor}`, packages, KUBERNETES_PROGRAMS);
}

export class BinaryCache {
  private readonly fetching = new Map<string, Promise<void>>();

  /** `prefix` is put before each command that downloads. */
  constructor(
    readonly directory: string,
    private readonly prefix: readonly string[] = [],
  ) {}

  path(entry: CacheEntry): string {
    return join(this.directory, entry.name);
  }

  has(entry: CacheEntry): boolean {
    return existsSync(this.path(entry));
  }

  async ensure(entry: CacheEntry): Promise<string> {
    if (!this.has(entry)) {
      const fetch = this.fetching.get(entry.name) ?? this.fetch(entry).finally(() => this.fetching.delete(entry.name));
      this.fetching.set(entry.name, fetch);
      await fetch;
    }
    return this.path(entry);
  }

  /** Each run works in a draft of its own and renames it into place, so there is no lock to be left behind. */
  private async fetch(entry: CacheEntry): Promise<void> {
    const drafts = join(this.directory, '.drafts');
    await mkdir(drafts, { recursive: true });
    // Services that do not run as root execute these programs too.
    await chmod(this.directory, 0o755);
    await removeAbandoned(drafts);
    const draft = await mkdtemp(join(drafts, `${entry.name}-`));
    try {
      await runOnHost([...this.prefix, 'sh', entry.script, draft, ...entry.args]);
      await rename(join(draft, 'out'), this.path(entry));
    } catch (error) {
      if (!this.has(entry))
        throw new Error(`cannot fetch ${entry.title}: ${(error as Error).message}`, { cause: error });
    } finally {
      await rm(draft, { recursive: true, force: true });
    }
  }
}

async function removeAbandoned(drafts: string): Promise<void> {
  for (const name of await readdir(drafts)) {
    const draft = join(drafts, name);
    try {
      if (Date.now() - (await stat(draft)).mtimeMs > ABANDONED_AFTER_MS)
        await rm(draft, { recursive: true, force: true });
    } catch (error) {
      if (errorCode(error) !== 'ENOENT') throw error;
    }
  }
}

/** Fetches, side by side, what every machine needs, and these Kubernetes versions, real programs and packages. */
export async function fetchBinaries(
  minors: readonly string[],
  progress?: (line: string) => void,
  real: readonly string[] = [],
  packages: readonly string[] = [],
): Promise<void> {
  const cache = new BinaryCache(cacheDirectory());
  const wanted = [
    systemEntry(),
    corednsEntry(),
    ...minors.map(kubernetesEntry),
    ...goPrograms(real).map(goEntry),
    ...packages.map(packageEntry),
  ];
  const missing = wanted.filter((entry) => !cache.has(entry));
  const results = await Promise.allSettled(
    missing.map((entry) => {
      progress?.(`Fetching ${entry.title} into ${cache.path(entry)}`);
      return cache.ensure(entry);
    }),
  );
  for (const result of results) if (result.status === 'rejected') throw result.reason;
}
