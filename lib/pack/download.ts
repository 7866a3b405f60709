// Official Linux builds of Node, for `charmkit pack --node 24`.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { PackError } from './error.js';
import { cacheFolder, replaceFile, sha256 } from './files.js';

const OFFICIAL_SITE = 'https://nodejs.org/dist';
const MAX_BYTES = 512 * 1024 * 1024;
const RELEASE = /^v?(\d+)(\.\d+\.\d+)?$/;

/** From Juju's name for each architecture to Node's. */
export const ARCHITECTURES: Record<string, string> = {
  amd64: 'x64',
  arm64: 'arm64',
  ppc64el: 'ppc64le',
  s390x: 's390x',
};

async function output(command: string, args: string[], failure: string, input?: Uint8Array): Promise<Buffer> {
  const result = await execa(command, args, {
    input,
    encoding: 'buffer',
    maxBuffer: MAX_BYTES,
    stripFinalNewline: false,
    reject: false,
  });
  if (!result.failed) return Buffer.from(result.stdout);
  const reason =
    Buffer.from(result.stderr ?? '')
      .toString()
      .trim() || result.shortMessage;
  throw new PackError(`${failure}: ${reason}`);
}

/** Downloads with curl, because Node's own `fetch` ignores the proxy variables. */
function download(url: string): Promise<Buffer> {
  const remedy = 'check the version, name a mirror in NODEJS_ORG_MIRROR, or give --node the path of a bin/node';
  const flags = ['--fail', '--location', '--silent', '--show-error', '--speed-time', '60', '--connect-timeout', '30'];
  return output('curl', [...flags, '--url', url], `cannot fetch ${url} (${remedy})`);
}

/**
 * Gives the path of the binary that `--node` names: a file, a major version for its newest release, or one release.
 * A download is checked against the published sum, and kept under that sum.
 */
export async function nodeBinary(wanted: string, architecture: string): Promise<string> {
  const [, major, exact] = RELEASE.exec(wanted.trim().toLowerCase()) ?? [];
  if (major === undefined || existsSync(wanted)) return wanted;

  const site = (process.env.NODEJS_ORG_MIRROR || OFFICIAL_SITE).replace(/\/+$/, '');
  const sums = (
    await download(`${site}/${exact ? `v${major}${exact}` : `latest-v${major}.x`}/SHASUMS256.txt`)
  ).toString();
  const listed = new RegExp(
    `^([0-9a-f]{64}) +(node-(v${major}[\\d.]+)-linux-${ARCHITECTURES[architecture]})\\.tar\\.gz\\s*$`,
    'm',
  );
  const [, sum, name, version] = listed.exec(sums) ?? [];
  if (!sum) throw new PackError(`${site} lists no Linux build of Node ${wanted} for ${architecture}; choose another`);
  const path = join(cacheFolder(), 'node', sum);
  if (existsSync(path)) return path;

  const url = `${site}/${version}/${name}.tar.gz`;
  const archive = await download(url);
  if (sha256(archive) !== sum)
    throw new PackError(
      `${url} has the SHA-256 sum ${sha256(archive)}, but ${sum} is published; try again, or use another mirror`,
    );
  replaceFile(path, await output('tar', ['-xzOf', '-', `${name}/bin/node`], `cannot unpack ${url}`, archive));
  return path;
}
