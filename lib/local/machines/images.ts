import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import {
  AZURE_PATCHES,
  DEFAULT_REGISTRY,
  dnsPaths,
  RETIRED_REGISTRY,
} from '../../../charms/shared/kubernetes/addons/images.js';
import { azureImageNames } from './azure-images.js';
import { binaryName, type GoProgram } from './go-programs.js';
import { asset, runOnHost } from './system.js';

const REGISTRIES = [DEFAULT_REGISTRY, RETIRED_REGISTRY, 'registry.k8s.io'];

/** The placeholders' layers, from build-layers.sh. */
const LAYERS = ['busybox', 'coredns', 'placeholders'] as const;

interface Image {
  readonly names: readonly string[];
  readonly layers: readonly string[];
  readonly env?: readonly string[];
  readonly run: { Entrypoint: string[] } | { Cmd: string[] };
}

const inRegistries = (name: string): string[] => REGISTRIES.map((registry) => `${registry}/${name}`);

/** Every tag is in every registry, since a mirror of any of them may be asked for either. */
function dnsNames(container: keyof ReturnType<typeof dnsPaths>): string[] {
  return [...new Set(REGISTRIES.map((registry) => dnsPaths(registry)[container]))].flatMap(inRegistries);
}

const IMAGES: readonly Image[] = [
  { names: inRegistries('pause:3.9'), layers: ['busybox'], run: { Entrypoint: ['/bin/sleep', '2147483647'] } },
  { names: inRegistries('busybox:1.35'), layers: ['busybox'], run: { Cmd: ['sh'] } },
  {
    names: dnsNames('coredns'),
    layers: ['busybox', 'coredns'],
    run: { Entrypoint: ['/coredns'] },
  },
  ...(['kubedns', 'dnsmasq', 'sidecar'] as const).map((container) => ({
    names: dnsNames(container),
    layers: LAYERS,
    run: { Entrypoint: [dnsPaths(DEFAULT_REGISTRY)[container].replace(/^dns\/k8s-dns-(.*):.*/, '/$1')] },
  })),
  ...['cloud-controller-manager', 'cloud-node-manager'].map((program) => ({
    names: Object.keys(AZURE_PATCHES).flatMap((minor) => azureImageNames(program, Number(minor))),
    layers: LAYERS,
    run: { Entrypoint: [`/usr/local/bin/${program}`] },
  })),
];

async function digest(file: string): Promise<string> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(file), hash);
  return `sha256:${hash.digest('hex')}`;
}

/** A Go program, with its directory in the cache. */
type BuiltProgram = GoProgram & { readonly directory: string };

/** Writes the program's layer into `draft`. */
async function realImage(draft: string, program: BuiltProgram): Promise<Image> {
  const [binary, layer] = [binaryName(program), `go-${binaryName(program)}`];
  const placed = ['--owner=0', '--group=0', `--transform=s|.*|${program.path.slice(1)}|`];
  await runOnHost(['tar', ...placed, '-cf', join(draft, `${layer}.tar`), '-C', join(program.directory, 'bin'), binary]);
  return {
    names: program.images,
    layers: ['busybox', ...(program.layers ?? []), layer],
    env: program.env,
    run: { Entrypoint: [program.path] },
  };
}

/** Writes `directory`/images.tar, in the format of `docker save`. */
export async function buildImages(
  directory: string,
  system: string,
  coredns: string,
  programs: readonly BuiltProgram[],
): Promise<void> {
  const draft = join(directory, 'draft');
  await mkdir(draft, { recursive: true });
  await runOnHost(['sh', asset('scripts/build-layers.sh'), draft, system, coredns, asset('placeholders')]);
  const real = await Promise.all(programs.map((program) => realImage(draft, program)));
  const taken = real.flatMap(({ names }) => names);
  const images = [
    ...IMAGES.map((image) => ({ ...image, names: image.names.filter((name) => !taken.includes(name)) })),
    ...real,
  ].filter(({ names }) => names.length > 0);
  const digests = new Map<string, string>();
  for (const layer of new Set(images.flatMap(({ layers }) => layers)))
    digests.set(layer, await digest(join(draft, `${layer}.tar`)));

  const manifest = [];
  for (const [index, { names, layers, env = [], run }] of images.entries()) {
    const config = {
      architecture: process.arch === 'x64' ? 'amd64' : process.arch,
      os: 'linux',
      config: { Env: ['PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin', ...env], ...run },
      rootfs: { type: 'layers', diff_ids: layers.map((layer) => digests.get(layer)) },
    };
    await writeFile(join(draft, `${index}.json`), JSON.stringify(config));
    manifest.push({ Config: `${index}.json`, RepoTags: names, Layers: layers.map((layer) => `${layer}.tar`) });
  }
  await writeFile(join(draft, 'manifest.json'), JSON.stringify(manifest));
  await runOnHost(['tar', '-cf', join(directory, 'images.tar'), '-C', draft, '.']);
  await rm(draft, { recursive: true });
}
