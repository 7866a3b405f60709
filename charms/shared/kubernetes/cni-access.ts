// What a CNI charm on a worker may do. It installs its plugin from every unit, so it must write its own objects, and
// hold each right that their roles pass on. The names are Calico's.
import type { KubeObject } from './api.js';
import { unitIdentity, type Identity } from './tokens.js';

export const CNI_USER = 'charmkit:cni';

const RBAC = 'rbac.authorization.k8s.io';
const READ = ['get', 'list', 'watch'];
const WRITE = ['get', 'create', 'update', 'patch', 'delete'];
const WORKLOADS = ['calico-node', 'calico-kube-controllers'];
const ACCOUNTS = [...WORKLOADS, 'calico-cni-plugin'];

const rule = (group: string, resources: string[], verbs: string[], resourceNames?: string[]): object => ({
  apiGroups: [group],
  resources,
  verbs,
  resourceNames,
});

function grant(kind: 'Role' | 'ClusterRole', rules: object[], namespace?: string): KubeObject[] {
  const common = { apiVersion: `${RBAC}/v1`, metadata: { name: CNI_USER, namespace } };
  const roleRef = { apiGroup: RBAC, kind, name: CNI_USER };
  const subjects = [{ apiGroup: RBAC, kind: 'Group', name: CNI_USER }];
  return [
    { ...common, kind, rules },
    { ...common, kind: `${kind}Binding`, roleRef, subjects },
  ];
}

export const CNI_ACCESS: readonly KubeObject[] = [
  ...grant('ClusterRole', [
    rule('', ['nodes', 'pods', 'namespaces', 'services', 'endpoints', 'serviceaccounts'], READ),
    rule('', ['configmaps'], ['get']),
    rule('', ['nodes/status'], ['patch']),
    rule('', ['serviceaccounts/token'], ['create'], ACCOUNTS),
    rule('discovery.k8s.io', ['endpointslices'], READ),
    rule('networking.k8s.io', ['networkpolicies'], READ),
    rule('apiextensions.k8s.io', ['customresourcedefinitions'], READ),
    rule(RBAC, ['clusterroles', 'clusterrolebindings'], WRITE, ACCOUNTS),
  ]),
  ...grant(
    'Role',
    [
      rule('', ['serviceaccounts'], WRITE, ACCOUNTS),
      rule('', ['configmaps'], WRITE, ['calico-config']),
      rule('', ['secrets'], WRITE, ['calico-etcd-secrets']),
      rule('apps', ['daemonsets', 'deployments'], WRITE, WORKLOADS),
      rule('policy', ['poddisruptionbudgets'], WRITE, WORKLOADS),
    ],
    'kube-system',
  ),
];

/** Each worker has a token of its own, which goes with the unit. */
export const cniIdentity = (unit: string): Identity => unitIdentity(unit, CNI_USER, CNI_USER);
