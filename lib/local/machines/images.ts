import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { AZURE_PATCHES, azureImage, CORE_DNS_IMAGES, KUBE_DNS_IMAGES } from '../../kubernetes/addons/images.js';
import { binaryName, type GoProgram } from './go-programs.js';
import { asset, runOnHost } from './system.js';

const REGISTRIES = ['rocks.canonical.com:443/cdk', 'registry.k8s.io'];

/** The archives that build-layers.sh makes. */
const LAYERS = ['busybox', 'coredns', 'placeholders'] as const;

interface Image {
  readonly names: readonly string[];
  readonly layers: readonly string[];
  readonly env?: readonly string[];
  readonly run: { Entrypoint: string[] } | { Cmd: string[] };
}

const inRegistries = (name: string): string[] => REGISTRIES.map((registry) => `${registry}/${name}`);

const IMAGES: readonly Image[] = [
  { names: inRegistries('pause:3.9'), layers: ['busybox'], run: { Entrypoint: ['/bin/sleep', '2147483647'] } },
  { names: inRegistries('busybox:1.35'), layers: ['busybox'], run: { Cmd: ['sh'] } },
  {
    names: Object.values(CORE_DNS_IMAGES).flatMap(inRegistries),
    layers: ['busybox', 'coredns'],
    run: { Entrypoint: ['/coredns'] },
  },
  ...Object.values(KUBE_DNS_IMAGES).map((path) => ({
    names: inRegistries(path),
    layers: LAYERS,
    run: { Entrypoint: [path.replace(/^dns\/k8s-dns-(.*):.*/, '/$1')] },
  })),
  ...['cloud-controller-manager', 'cloud-node-manager'].map((program) => ({
    names: Object.keys(AZURE_PATCHES).map((minor) => azureImage(program, Number(minor))),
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
  return { names: program.images, layers: ['busybox', layer], env: program.env, run: { Entrypoint: [program.path] } };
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
      config: { Env: ['PATH=/usr/local/bin:/usr/bin:/bin', ...env], ...run },
      rootfs: { type: 'layers', diff_ids: layers.map((layer) => digests.get(layer)) },
    };
    await writeFile(join(draft, `${index}.json`), JSON.stringify(config));
    manifest.push({ Config: `${index}.json`, RepoTags: names, Layers: layers.map((layer) => `${layer}.tar`) });
  }
  await writeFile(join(draft, 'manifest.json'), JSON.stringify(manifest));
  await runOnHost(['tar', '-cf', join(directory, 'images.tar'), '-C', draft, '.']);
  await rm(draft, { recursive: true });
}
