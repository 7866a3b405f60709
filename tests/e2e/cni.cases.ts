import { expect } from '@jest/globals';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { probeCharm, zip } from '../local/support/charms.js';
import { BUSYBOX, Cluster, WORKER } from './support/cluster.js';
import { eventually, type TestController } from './support/controller.js';

const METADATA = `
name: plugin
summary: s
description: d
subordinate: true
requires: {cni: {interface: kubernetes-cni, scope: container}}
`;

const RBAC = 'rbac.authorization.k8s.io';
const named = (name: string) => ({ name, namespace: 'kube-system' });
const role = (rules: object[]) => ({
  apiVersion: `${RBAC}/v1`,
  kind: 'ClusterRole',
  metadata: { name: 'calico-node' },
  rules,
});
const binding = (name: string) => ({
  apiVersion: `${RBAC}/v1`,
  kind: 'ClusterRoleBinding',
  metadata: { name: 'calico-node' },
  roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name },
  subjects: [{ kind: 'ServiceAccount', ...named('calico-node') }],
});
const labels = { 'k8s-app': 'calico-node' };

/** One object of each kind that Calico's charm applies. The DaemonSet fits no Node. */
const PLUGIN = [
  { apiVersion: 'v1', kind: 'ServiceAccount', metadata: named('calico-node') },
  { apiVersion: 'v1', kind: 'Secret', metadata: named('calico-etcd-secrets') },
  { apiVersion: 'v1', kind: 'ConfigMap', metadata: named('calico-config') },
  {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: named('calico-kube-controllers'),
    spec: { maxUnavailable: 1 },
  },
  role([
    { apiGroups: [''], resources: ['serviceaccounts/token'], resourceNames: ['calico-node'], verbs: ['create'] },
    { apiGroups: [''], resources: ['pods', 'nodes', 'namespaces', 'serviceaccounts'], verbs: ['get', 'list', 'watch'] },
    { apiGroups: [''], resources: ['nodes/status'], verbs: ['patch'] },
    { apiGroups: ['networking.k8s.io'], resources: ['networkpolicies'], verbs: ['list', 'watch'] },
  ]),
  binding('calico-node'),
  {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: named('calico-node'),
    spec: {
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: { nodeSelector: { nowhere: 'true' }, containers: [{ name: 'a', image: BUSYBOX }] },
      },
    },
  },
];

/** For a cluster with an active control plane and one worker. It leaves a subordinate on that worker. */
export function cniCases(local: TestController): void {
  const cluster = new Cluster(local);

  local.test("a CNI subordinate's kubeconfig can install the plugin, and is refused the rest", async () => {
    const path = join(local.directory, 'plugin.charm');
    writeFileSync(path, zip(probeCharm({ 'metadata.yaml': METADATA })));
    await local.juju('deploy', path);
    await local.juju('integrate', 'plugin', WORKER);
    const [worker] = await cluster.members(WORKER);
    const announced = await eventually('the hash', () =>
      local.exec(worker.unit, 'relation-get -r "$(relation-ids cni)" kubeconfig-hash "$JUJU_UNIT_NAME"'),
    );
    await cluster.settle();
    expect(await cluster.on(worker, 'sha256sum /root/.kube/config')).toContain(announced.trim());

    const kubectl = (args: string, input = '') =>
      cluster.on(worker, `kubectl --kubeconfig /root/.kube/config ${args} 2>&1 <<'END' || true\n${input}\nEND`);
    const apply = (...items: object[]) =>
      kubectl('apply --server-side --validate=false -f -', JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));

    expect(await apply(binding('cluster-admin'))).toContain('not currently held');
    expect((await apply(...PLUGIN)).split('\n')).toEqual(
      PLUGIN.map(() => expect.stringMatching(/serverside-applied$/)),
    );
    expect(await apply(role([{ apiGroups: [''], resources: ['secrets'], verbs: ['list'] }]))).toContain(
      'not currently held',
    );
    expect(await apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: named('coredns') })).toMatch(/forbidden/i);
    expect(await kubectl('get secrets --namespace kube-system')).toMatch(/forbidden/i);
  });
}
