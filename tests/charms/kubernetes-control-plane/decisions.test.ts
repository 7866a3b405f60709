import { describe, expect, test } from '@jest/globals';
import { screen } from '../../../charms/kubernetes-control-plane/src/clients/admit.js';
import { unitOf } from '../../../charms/kubernetes-control-plane/src/etcd/census.js';
import { isQuorumLost, newestOf } from '../../../charms/kubernetes-control-plane/src/etcd/recover.js';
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
  const unit = (name: string, address?: string) => ({ name, peerUrl: address && `https://${address}:2380` });

  test('belongs to a unit by its name, and by its address only until it has started', () => {
    const units = [unit('cp/2', '10.0.0.2'), unit('cp/11', '10.0.0.1'), unit('cp/3')];
    expect([unitOf(started, units), unitOf(unstarted, units)]).toEqual([undefined, units[0]]);
    expect([unitOf(started, [unit('cp/1')])?.name, unitOf(unstarted, [unit('cp/1')])]).toEqual(['cp/1', undefined]);
  });

  test('has lost its quorum for good once half the voters have no unit; a learner is no help', () => {
    const voters = (count: number) => Array.from({ length: count }, (_, n) => ({ name: `cp-${n}`, peerURLs: [] }));
    const units = [unit('cp/0'), unit('cp/1'), unit('cp/9', '10.0.0.2')];
    const lost = [2, 3, 4, 5].map((count) => isQuorumLost([...voters(count), unstarted], units));
    expect(lost).toEqual([false, false, true, true]);
  });

  test('carries on alone only if no survivor has newer data, whoever is asked', () => {
    const survivors = [7, 9, 9].map((revision, n) => ({ unit: `cp/${n}`, revision }));
    expect([newestOf(survivors), newestOf(survivors.toReversed())]).toEqual(['cp/1', 'cp/1']);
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
