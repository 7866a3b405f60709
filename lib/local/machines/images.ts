import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { binaryName, type GoProgram } from './go-programs.js';
import { IMAGE_NAMES } from './image-names.js';
import { asset, runOnHost } from './system.js';

/** The placeholders' layers, from build-layers.sh. */
const LAYERS = ['busybox', 'coredns', 'placeholders'] as const;

interface Image {
  readonly names: readonly string[];
  readonly layers: readonly string[];
  readonly env?: readonly string[];
  readonly run: { Entrypoint: string[] } | { Cmd: string[] };
}

const placeholder = (program: keyof typeof IMAGE_NAMES, folder: string): Image => ({
  names: IMAGE_NAMES[program],
  layers: LAYERS,
  run: { Entrypoint: [`${folder}/${program}`] },
});

const IMAGES: readonly Image[] = [
  { names: IMAGE_NAMES.pause, layers: ['busybox'], run: { Entrypoint: ['/bin/sleep', '2147483647'] } },
  { names: IMAGE_NAMES.busybox, layers: ['busybox'], run: { Cmd: ['sh'] } },
  { names: IMAGE_NAMES.coredns, layers: ['busybox', 'coredns'], run: { Entrypoint: ['/coredns'] } },
  placeholder('kube-dns', ''),
  placeholder('dnsmasq-nanny', ''),
  placeholder('sidecar', ''),
  placeholder('metrics-server', ''),
  placeholder('azurediskplugin', ''),
  placeholder('cloud-controller-manager', '/usr/local/bin'),
  placeholder('cloud-node-manager', '/usr/local/bin'),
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
