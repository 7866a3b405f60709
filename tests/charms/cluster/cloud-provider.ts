// A stand-in for the azure-cloud-provider charm.
import { KubernetesApi } from '../../../charms/shared/kubernetes/api.js';
import { CONTROL_PLANE, daemon, type Cluster } from './support.js';

const MANAGER = 'cloud-controller-manager';
const labels = { 'juju.io/manifest': 'cloud-provider-azure' };

/** Applies what that charm does, in its order, and gives whether the API server took all of it. */
export async function providerApplies(cluster: Cluster, config: object): Promise<boolean> {
  const unit = cluster.nodes(CONTROL_PLANE).find((name) => cluster.model.machine(name).process(daemon('kubelet')));
  const machine = cluster.model.machine(unit);
  const { token } = JSON.parse(machine.readFile('/root/.kube/config')).users[0].user;
  const api = new KubernetesApi(machine, { server: 'https://127.0.0.1:6443', ca: '', token });
  const named = (name: string) => ({ name, namespace: 'kube-system', labels });
  const matchLabels = { tier: 'control-plane', component: MANAGER };
  const spec = {
    hostNetwork: true,
    containers: [{ name: MANAGER, image: `azure-${MANAGER}:theirs` }],
    volumes: [{ secret: { secretName: 'azure-cloud-config' } }],
  };
  const template = { metadata: { labels: matchLabels, annotations: { config: JSON.stringify(config) } }, spec };
  const data = { 'azure.json': btoa(JSON.stringify({ ...cluster.cloudConfig(unit).written, ...config })) };
  for (const object of [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: named(MANAGER) },
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: named(MANAGER),
      spec: { selector: { matchLabels }, template },
    },
    { apiVersion: 'v1', kind: 'Secret', metadata: named('azure-cloud-config'), data },
  ]) {
    if (!(await api.apply(object)).ok) return false;
  }
  return true;
}

export function relateProvider(cluster: Cluster) {
  const provides = { 'external-cloud-provider': 'external_cloud_provider' };
  const provider = cluster.model.deployStandIn('provider', { provides, requires: { control: 'kube-control' } });
  const relation = cluster.model.relate('provider:control', CONTROL_PLANE);
  provider.setUnitData(relation, { kubelet_user: 'provider/0', auth_group: 'system:masters', schema_vers: '[0, 1]' });
  cluster.model.relate('provider:external-cloud-provider', CONTROL_PLANE);
  return { provider, relation };
}
