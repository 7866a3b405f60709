/** Real programs that take the place of placeholders, for a controller that asks for them. Only these need Go. */
import { basename } from 'node:path';
import { OWN_DIRECTORY } from '../azure/login.js';
import { IMAGE_NAMES } from './image-names.js';
import { asset } from './system.js';
import type { CacheEntry } from './types.js';

export interface GoProgram {
  /** What `go install` is given, before the `@`. The binary is named after its last part. */
  readonly package: string;
  readonly version: string;
  /** The images that hold the program in place of a placeholder. */
  readonly images: readonly string[];
  /** Where those images have it. It is their entry point. */
  readonly path: string;
  /** Part of it is written in C, so building it takes a C compiler, and its image needs the C library. */
  readonly usesCgo?: boolean;
  /** Text to replace in the binary, with text of the same length. */
  readonly correction?: readonly [wrong: string, right: string];
  /** Further layers of its image, from build-layers.sh. */
  readonly layers?: readonly string[];
  /** The images' environment, as `NAME=value`. */
  readonly env?: readonly string[];
}

/** The programs that each name of `bootstrap --real` stands for. */
const GO_PROGRAMS: Readonly<Record<string, readonly GoProgram[]>> = {
  'cloud-controller-manager': [
    {
      package: 'sigs.k8s.io/cloud-provider-azure/cmd/cloud-controller-manager',
      version: 'v1.34.3',
      images: IMAGE_NAMES['cloud-controller-manager'].filter((name) => name.includes(':v1.34.')),
      path: '/usr/local/bin/cloud-controller-manager',
      env: [`AZURE_TENANT_ID=${OWN_DIRECTORY}`],
    },
  ],
  'metrics-server': [
    {
      package: 'sigs.k8s.io/metrics-server/cmd/metrics-server',
      version: 'v0.8.0',
      images: IMAGE_NAMES['metrics-server'].filter((name) => name.endsWith(':v0.8.0')),
      path: '/metrics-server',
    },
  ],
  flannel: [
    {
      package: 'github.com/flannel-io/flannel',
      // Older than the image's tag. The later releases that were tried have a replace directive, which `go install`
      // refuses, or need a module that CI cannot get.
      version: 'v0.15.1',
      images: IMAGE_NAMES.flannel,
      path: '/opt/bin/flanneld',
      usesCgo: true,
      // A library's unused code generator has a base64 alphabet with two underscores. Today's Go panics on that at start.
      correction: ['xyz0123456789__', 'xyz0123456789_.'],
      layers: ['iptables'],
    },
  ],
};

/** Carries the names from `bootstrap` to the process that makes the machines. */
export const REAL_PROGRAMS_VARIABLE = 'JUJU_LOCAL_REAL';

export function goPrograms(names: readonly string[]): GoProgram[] {
  return [...new Set(names)].flatMap((name) => {
    if (Object.hasOwn(GO_PROGRAMS, name)) return GO_PROGRAMS[name]!;
    const known = Object.keys(GO_PROGRAMS).join(', ');
    throw new Error(`${JSON.stringify(name)} is not a program that can be built; choose from ${known}`);
  });
}

export function binaryName(program: GoProgram): string {
  return basename(program.package);
}

/** The cache entry that builds a program. The binary is in its `bin` folder. */
export function goEntry(program: GoProgram): CacheEntry {
  return {
    name: `go-${binaryName(program)}-${program.version}`,
    title: `${binaryName(program)} ${program.version} (built with Go)`,
    script: asset('scripts/go-install.sh'),
    args: [`${program.package}@${program.version}`, program.usesCgo ? '1' : '0', ...(program.correction ?? [])],
  };
}
