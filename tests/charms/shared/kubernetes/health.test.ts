import { expect, test } from '@jest/globals';
import { mergeFlags, ownFlags } from '../../../../charms/shared/kubernetes/flags/index.js';
import { apiReady, heardSinceStart, loadsCloudConfig } from '../../../../charms/shared/kubernetes/health.js';
import { MemoryMachine } from '../../../../lib/testing/index.js';

const connection = { server: 'https://127.0.0.1:6443', ca: 'ca', token: 'token' };

function machineAnswering(status: number, body: string) {
  const machine = new MemoryMachine();
  machine.listen(6443, () => ({ status, body, headers: {} }));
  return machine;
}

test('an API server that is not ready is reported with the checks that fail', async () => {
  const body =
    '[+]ping ok\n[-]etcd failed: reason withheld\n[-]informer-sync failed: reason withheld\nreadyz check failed';
  expect(await apiReady(connection)(machineAnswering(500, body))).toBe('/readyz answers 500 (etcd, informer-sync)');
  expect(await apiReady(connection)(new MemoryMachine())).toMatch(/^port 6443 does not answer/);
  expect(await apiReady(connection)(machineAnswering(200, 'ok'))).toBeUndefined();
});

test.each([
  ['2030-01-01T10:00:00.400000Z', undefined],
  ['2030-01-01T09:59:58.000000Z', 'it has not reached the API server since it restarted'],
])('a kubelet that started at 10:00:00, with its lease renewed at %s', async (renewTime, verdict) => {
  const machine = machineAnswering(200, JSON.stringify({ spec: { renewTime } }));
  machine.defineCommand('systemctl', () => ({ stdout: 'Tue 2030-01-01 10:00:00 UTC\n' }));
  expect(await heardSinceStart(connection, 'a', 'kubelet')(machine)).toBe(verdict);
});

test("the trial of a cloud config starts no controller, whatever the operator's flags say", async () => {
  const flags = mergeFlags([ownFlags({ 'cloud-config': '/c', controllers: '*', 'leader-elect': true })]);
  const machine = new MemoryMachine();
  let given;
  machine.defineCommand('kube-controller-manager', (args) => {
    given = args;
    return {
      exitCode: 1,
      stderr: 'I0101 10:00:00.0 7 a.go:1] start\nE0101 10:00:00.1 7 b.go:2] "no cloud" err="bad key"\n',
    };
  });
  expect(await loadsCloudConfig(flags)(machine)).toBe(
    'a trial run failed to load cloud-config.conf: "no cloud" err="bad key"',
  );
  expect(given).toEqual([
    '--cloud-config=/c',
    '--leader-elect=false',
    '--secure-port=0',
    '--controllers=-ttl',
    '--v=2',
  ]);
});
