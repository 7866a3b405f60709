// Databags as the Python charms write them, and a small client of our own.
import { cloudConfig, readInstance } from '../../../../charms/shared/azure/index.js';
import { defineCharm } from '../../../../lib/index.js';
import { azureClient, azureIntegration } from '../../../../charms/shared/interfaces/azure-integration.js';

export const GROUP = 'juju-k8s-3f2a9c1e';
export const CLOUD_CONFIG = '/etc/cloud-config.conf';

export const reactiveControlPlane = {
  charm: '"kubernetes-control-plane"',
  'vm-id': '"aaaaaaaa-0000-4000-8000-000000000001"',
  'vm-name': '"machine-1"',
  'res-group': '"juju-k8s-3f2a9c1e"',
  'model-uuid': '"3f2a9c1e-7b64-4d08-9a51-c0de5eed0001"',
  'instance-tags': '{"k8s-io-cluster-name": "kubernetes-x7k2", "k8s-io-role-master": "master"}',
  'enable-instance-inspection': 'true',
  'enable-network-management': 'true',
  'enable-security-management': 'true',
  'enable-loadbalancer-management': 'true',
  'enable-block-storage-management': 'true',
  'enable-object-storage-management': 'true',
  'enable-dns': 'true',
  requested: '"q7ZpL2xa"',
};

export const opsWorker = {
  charm: '"kubernetes-worker"',
  'vm-id': '"bbbbbbbb-0000-4000-8000-000000000003"',
  'vm-name': '"machine-3"',
  'vm-location': '"westeurope"',
  'res-group': '"juju-k8s-3f2a9c1e"',
  'subscription-id': '"11111111-2222-4333-8444-555555555555"',
  'model-uuid': '"3f2a9c1e-7b64-4d08-9a51-c0de5eed0001"',
  'instance-tags': '{"k8s-io-cluster-name": "kubernetes-x7k2"}',
  'enable-dns': 'true',
  'enable-instance-inspection': 'true',
  'enable-object-storage-management': 'true',
  requested: 'ac00de0972ba2ccadcb4aac25c5b90342bb5e843ea5e2c169524f04ac543ac96',
};

/** The answer to `opsWorker`. */
export const pythonIntegrator = {
  completed:
    '{"bbbbbbbb-0000-4000-8000-000000000003": "ac00de0972ba2ccadcb4aac25c5b90342bb5e843ea5e2c169524f04ac543ac96"}',
  'resource-group-location': '"westeurope"',
  'vnet-name': '"juju-internal-network"',
  'vnet-resource-group': '"juju-k8s-3f2a9c1e"',
  'subnet-name': '"juju-internal-subnet"',
  'security-group-name': '"juju-internal-nsg"',
  'security-group-resource-group': '""',
  'use-managed-identity': 'true',
  'aad-client': '"cccccccc-0000-4000-8000-00000000000c"',
  'aad-client-secret': '"example-not-a-secret"',
  'tenant-id': '"dddddddd-0000-4000-8000-00000000000d"',
};

export function withoutAddresses(bag) {
  return Object.fromEntries(Object.entries(bag).filter(([key]) => !/^(egress-subnets|\w+-address)$/.test(key)));
}

/** Asks as a Kubernetes unit does, and runs one service on what it is told. */
export function clientCharm(role) {
  return defineCharm({
    name: role,
    summary: 'A client',
    description: 'A client.',
    requires: { azure: { interface: azureIntegration } },
    async observe({ machine, relations: { azure }, secrets }) {
      const vm = await readInstance(machine);
      const unit = { role, vm, clusterTag: 'kubernetes-x7k2', modelUuid: '3f2a9c1e-7b64-4d08-9a51-c0de5eed0001' };
      return { vm, ...(azure[0] && azureClient(azure[0], secrets, unit)) };
    },
    settings: ({ facts: { answer } }, previous) => (answer?.served ? { azure: answer.settings } : (previous ?? {})),
    plan({ settings: { azure }, facts: { vm, request, secrets, answer } }) {
      const publish = request ? [request] : [];
      if (!azure || !answer) return { publish, waiting: ['Azure'] };
      const content = JSON.stringify(cloudConfig(vm, azure.network, answer.login));
      const files = [{ path: CLOUD_CONFIG, content, mode: 0o600 }];
      return { publish, acceptSecrets: secrets, files, services: [{ name: 'provider', files: [CLOUD_CONFIG] }] };
    },
    rollout: { reportsTo: 'azure', shared: ({ azure }) => ({ 'azure-integrator': azure }) },
  });
}
