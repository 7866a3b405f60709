// Real containerd on the files that the charms plan for it, with a registry and a proxy on the same machine.
import { expect } from '@jest/globals';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { containerd, hasSandboxImage, type Containerd } from '../../charms/shared/kubernetes/components/containerd.js';
import type { Machine } from '../../lib/plan/machine.js';
import { eventually, ROOT, useController } from './support/controller.js';

const local = useController();
const HOST = '127.0.0.1:5555';
const login = { host: HOST, username: 'robot', password: 'a"b\\c $d\n{é}' };

const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;
const on = (script: string): Promise<string> => local.execOnMachine('0', script);
const write = (path: string, content: string): string =>
  `mkdir -p ${dirname(path)}; printf %s ${quoted(content)} >${path}`;

const machine = {
  run: (command, args, { input = '' } = {}) =>
    local.attempt(
      'exec',
      '--machine',
      '0',
      '--',
      `printf %s ${quoted(input)} | ${[command, ...args].map(quoted).join(' ')}`,
    ),
} as Machine;

/** Restarts containerd on these settings, and gives the reason why the pause image cannot be had. */
async function pullWith(settings: Pick<Containerd, 'registry' | 'login' | 'proxy'>): Promise<string | undefined> {
  const runtime = { ...settings, inContainer: true, systemdCgroups: true };
  const files = containerd(runtime).files.map(({ path, content }) => write(path, content));
  await on(['set -e', ...files, 'systemctl daemon-reload', 'systemctl restart containerd'].join('\n'));
  return hasSandboxImage(runtime)(machine);
}

local.test('containerd pulls from a private registry with the right login only', async () => {
  await local.juju('add-machine');
  await eventually('the machine to start', () => on('echo up'));
  const script = write('/root/registry.mjs', readFileSync(join(ROOT, 'tests/e2e/support/registry.js'), 'utf8'));
  const start = `node /root/registry.mjs ${quoted(`${login.username}:${login.password}`)} >/root/asked 2>&1 </dev/null`;
  // Without that drop-in, the machine has no image that it did not pull.
  await on(`${script}; setsid -f ${start}; rm /usr/lib/systemd/system/containerd.service.d/images.conf`);
  await on('apt-get install -y containerd');
  await eventually('the registry to listen', () => on('grep listening /root/asked'));
  // A name of more than 127 bytes is encoded differently in the request.
  const registry = `${HOST}/${'long'.repeat(40)}`;

  expect(await pullWith({ registry })).toMatch(
    /\/pause:3.9 cannot be pulled from image-registry \(.*(401|no basic auth)/,
  );
  expect(await pullWith({ registry, login })).toBeUndefined();
  expect(await on('ctr --namespace=k8s.io images list --quiet')).toContain(`${registry}/pause:3.9`);
  expect(await pullWith({ registry, login: { ...login, password: 'wrong' } })).toContain('401 Unauthorized');
});

local.test("containerd goes through the model's proxy, except to what is exempt", async () => {
  const proxy = { http: '', https: `http://squid:pa$word@${HOST}`, noProxy: 'direct.example' };
  expect(await pullWith({ registry: 'far.example', proxy })).toContain('Not through here');
  expect(await pullWith({ registry: 'direct.example', proxy })).toContain('lookup direct.example');
  const asked = await on('cat /root/asked');
  expect(asked).toContain('squid:pa$word asks for far.example:443');
  expect(asked).not.toContain('direct.example');
});
