import { schema } from 'charmkit';
import { sharedUnsupported } from '../../../shared/migration/shared.js';
import type { Unsupported } from '../../../shared/migration/unsupported.js';

export const unsupported: Unsupported = {
  options: {
    'audit-webhook-config': { default: '', sensitive: true },
    'authorization-webhook-config-file': { default: '', sensitive: true },
    'default-cni': { default: '' },
    'default-storage': { default: 'auto' },
    'enable-dashboard-addons': { default: true, addon: 'dashboard' },
    'enable-nvidia-plugin': { default: 'false' },
    'ha-cluster-dns': { default: '' },
    'ha-cluster-vip': { default: '' },
    'ignore-kube-system-pods': { default: '' },
  },
  provides: { tokens: 'tokens' },
  requires: {
    ...sharedUnsupported.requires,
    'ceph-client': 'ceph-client',
    ha: 'hacluster',
    'keystone-credentials': 'keystone-credentials',
    openstack: 'openstack-integration',
    'vault-kv': 'vault-kv',
  },
  actions: {
    ...sharedUnsupported.actions,
    'apply-manifest': {
      params: { json: schema.optional(schema.string({ description: 'Unused.' })) },
      instead: 'use kubectl apply, with the kubeconfig that get-kubeconfig gives',
    },
  },
};
