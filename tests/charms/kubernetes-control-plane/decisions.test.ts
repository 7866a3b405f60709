import { describe, expect, test } from '@jest/globals';
import { screen } from '../../../charms/kubernetes-control-plane/src/clients/admit.js';
import { strayMembers } from '../../../charms/kubernetes-control-plane/src/etcd/leave.js';
import { clusterSettingsOf } from '../../../charms/kubernetes-worker/src/control-plane.js';
import { kubeControl } from '../../../charms/shared/interfaces/kube-control.js';

describe("a worker's request", () => {
  const reserved = new Set(['plane-0', '10.0.0.5', '127.0.0.1', 'kubernetes']);
  const worker = (unit: string, name: string, address = '10.0.0.9', group = 'system:nodes') => ({
    relation: 'kube-control:1',
    unit,
    user: `system:node:${name}`,
    group,
    viaSecret: true,
    node: { address, publicKey: '' },
  });

  test.each([
    [worker('w/0', 'plane-0'), 'plane-0 belongs to the control plane'],
    [worker('w/0', 'kubernetes'), 'kubernetes belongs to the control plane'],
    [worker('w/0', 'a', '10.0.0.5'), '10.0.0.5 belongs to the control plane'],
    [worker('w/0', 'a', 'a.example'), '"a.example" is not an IP address'],
    [worker('w/0', 'my_host'), '"my_host" is not a Node name'],
    [worker('w/0', 'a', '10.0.0.9', 'system:masters'), 'a worker is system:node:<name> in system:nodes'],
  ])('is refused alone: %#', (bad, reason) => {
    const good = worker('w/1', 'b');
    expect(screen([bad, good], [], reserved)).toEqual({
      accepted: [good],
      refusals: [expect.stringContaining(`w/0 gets no credentials: ${reason}`)],
    });
  });

  test('cannot take the Node of a unit that has it, until that unit is gone', () => {
    const [newcomer, holder] = [worker('a/0', 'same'), worker('b/0', 'same')];
    expect(screen([newcomer, holder], [holder], reserved)).toEqual({
      accepted: [holder],
      refusals: [expect.stringContaining('b/0 is system:node:same already')],
    });
    expect(screen([newcomer], [holder], reserved).accepted).toEqual([newcomer]);
  });
});

describe('an etcd member', () => {
  const started = { ID: '1', name: 'cp-1', peerURLs: ['https://10.0.0.1:2380'] };
  const unstarted = { ID: '2', peerURLs: ['https://10.0.0.2:2380'], isLearner: true };
  const stray = (units: string[], addresses: Record<string, string>) =>
    strayMembers([started, unstarted], units, new Map(Object.entries(addresses)));

  test('is stray when its unit is gone', () => {
    expect(stray(['cp/2', 'cp/11'], { 'cp/2': '10.0.0.2', 'cp/11': '10.0.0.1' })).toEqual([started]);
    expect(stray(['cp/1'], { 'cp/1': '10.0.0.1' })).toEqual([unstarted]);
  });

  test('is spared while it may belong to a unit that has not introduced itself', () => {
    expect(stray(['cp/1', 'cp/2'], { 'cp/1': '10.0.0.1' })).toEqual([]);
  });
});

describe('kube-control', () => {
  const python = {
    'api-endpoints': '["https://10.0.0.5:6443"]',
    'cluster-tag': 'kubernetes-abc',
    'default-cni': '""',
    domain: 'cluster.local',
    port: '53',
    'enable-kube-dns': 'True',
    'sdn-ip': '10.152.183.77',
    'has-xcp': 'false',
    'registry-location': 'rocks.canonical.com:443/cdk',
    labels: '["a=b"]',
    taints: '["k:NoSchedule"]',
  };
  const fields = kubeControl.provider.unit;
  const decoded = Object.fromEntries(Object.entries(python).map(([key, text]) => [key, fields[key].read(text).value]));

  test('writes each key as the Python charms do', () => {
    for (const [key, text] of Object.entries(python)) {
      expect([key, fields[key].validate(decoded[key]), fields[key].encode(decoded[key])]).toEqual([key, [], text]);
    }
  });

  test('gives workers a resolver only while DNS is on', () => {
    expect(clusterSettingsOf(decoded).dns).toEqual({ domain: 'cluster.local', address: '10.152.183.77' });
    expect(clusterSettingsOf({ ...decoded, 'enable-kube-dns': false }).dns).toEqual({ domain: 'cluster.local' });
    expect(clusterSettingsOf({ domain: 'cluster.local' })).toBeUndefined();
  });
});
