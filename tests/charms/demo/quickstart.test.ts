import { fileURLToPath } from 'node:url';
import { expect, test } from '@jest/globals';
import { execa } from 'execa';

const MAIN = fileURLToPath(new URL('../../../dist/charms/demo/quickstart/main.js', import.meta.url));

test('without real machines, the first line says why and the story runs in process', async () => {
  // With an empty cache and no conda client on PATH, even root on Linux has no Kubernetes programs.
  const env = { PATH: '', JUJU_LOCAL_CACHE: '/nonexistent' };
  const { all } = await execa(process.execPath, [MAIN], { env, all: true });
  const lines = all.split('\n').map((line) => line.trim().replace(/ +/g, ' '));

  expect(lines[0]).toMatch(/^No real machines: .+; to get them, .+\.$/);
  expect(all).toContain('failed to get subnet');
  expect(lines).toEqual(
    expect.arrayContaining([
      '$ juju-local config azure-integrator subnetName=apps',
      '- "subnetName": "juju-internal-subnet",',
      '+ "subnetName": "apps",',
      '"aadClientSecret": "<hidden>",',
      'kubernetes-control-plane/2 kube-controller-manager, kubelet',
      'kubernetes-worker/1 kubelet',
      expect.stringMatching(/^Never restarted: .*kube-apiserver/),
    ]),
  );
  expect(all).not.toContain('local-password');
  expect(lines.at(-1)).toBe('Service shop has the address 10.20.0.4, in the subnet apps.');
});
