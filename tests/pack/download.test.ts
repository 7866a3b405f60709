import { createHash } from 'node:crypto';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { charmFolder, charmkit, freshFolder, runtimeFile } from './support.js';

const BUILDS = {
  x64: { machine: 62 },
  arm64: { machine: 183, interpreter: '/lib/ld-linux-aarch64.so.1' },
};
const site = new Map();
const binaries = {};
let requests = [];
const server = createServer(({ url }, response) => {
  requests.push(url);
  response.writeHead(site.has(url) ? 200 : 404).end(site.get(url));
});

beforeAll(async () => {
  const sums = [];
  for (const [architecture, headers] of Object.entries(BUILDS)) {
    const [folder, name] = [freshFolder(), `node-v24.9.1-linux-${architecture}`];
    binaries[architecture] = runtimeFile({ ...headers, version: '24.9.1' });
    cpSync(binaries[architecture], join(folder, name, 'bin/node'));
    await execa('tar', ['-czf', 'archive', name], { cwd: folder });
    const archive = readFileSync(join(folder, 'archive'));
    site.set(`/v24.9.1/${name}.tar.gz`, archive);
    sums.push(
      `${'0'.repeat(64)}  ${name}.tar.xz`,
      `${createHash('sha256').update(archive).digest('hex')}  ${name}.tar.gz`,
    );
  }
  for (const folder of ['latest-v24.x', 'v24.9.1']) site.set(`/${folder}/SHASUMS256.txt`, `${sums.join('\n')}\n`);
  site.set('/latest-v26.x/SHASUMS256.txt', `${'a'.repeat(64)}  node-v26.0.0-linux-x64.tar.gz\n`);
  site.set('/v26.0.0/node-v26.0.0-linux-x64.tar.gz', site.get('/v24.9.1/node-v24.9.1-linux-x64.tar.gz'));
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
});
beforeEach(() => {
  requests = [];
});
afterAll(() => server.close());

async function pack(...args) {
  const output = freshFolder();
  const env = { NODEJS_ORG_MIRROR: `http://127.0.0.1:${server.address().port}/`, no_proxy: '127.0.0.1' };
  const { exitCode, stderr } = await charmkit(['pack', '--unpacked', '-o', output, ...args, charmFolder()], env);
  const charm = join(output, 'site');
  return { exitCode, stderr, read: (path) => existsSync(charm) && readFileSync(join(charm, path)) };
}

test('a major version is fetched once, at its newest release', async () => {
  for (const version of ['24', 'v24.9.1']) {
    const { read } = await pack('--node', version);
    expect(read('bin/node')).toEqual(readFileSync(binaries.x64));
  }
  expect(requests).toEqual([
    '/latest-v24.x/SHASUMS256.txt',
    '/v24.9.1/node-v24.9.1-linux-x64.tar.gz',
    '/v24.9.1/SHASUMS256.txt',
  ]);
});

test('--arch chooses the build', async () => {
  const { read } = await pack('--node', '24', '--arch', 'arm64');
  expect(String(read('manifest.yaml'))).toContain('arm64');
});

test.each([
  [['--node', '26'], `but ${'a'.repeat(64)} is published`],
  [['--node', '99'], 'latest-v99.x/SHASUMS256.txt (check the version'],
  [['--node', '24', '--arch', 's390x'], 'lists no Linux build of Node 24 for s390x'],
  [['--arch', process.arch === 'arm64' ? 'amd64' : 'arm64'], '--arch is'],
])('refuses %j, and packs nothing', async (args, reason) => {
  const { exitCode, stderr, read } = await pack(...args);
  expect([exitCode, stderr, read('bin/node')]).toEqual([1, expect.stringContaining(reason), false]);
});
