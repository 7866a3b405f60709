// The tokens, files and Kubernetes objects that the Python charms make.
import { hash } from 'node:crypto';
import { stringify } from 'yaml';

export const DNS_ADDRESS = '10.152.183.77';
export const WEBHOOK = 'cdk.master.auth-webhook';
export const REGISTRY = 'rocks.canonical.com:443/cdk';

/** The real charms draw them at random. Here every unit can work them out. */
export const tokenOf = (shared, uid: string) =>
  `${uid}::${hash('sha256', shared['service-account-key'] + uid).slice(0, 32)}`;

export function tokenSecret(uid: string, username: string, groups: string, password: string) {
  const data = Object.entries({ uid, username, groups, password }).map(([key, value]) => [key, btoa(value)]);
  const name = `auth-${uid.replace(/\W/g, '-')}-${hash('sha256', `${password}name`).slice(0, 10)}`;
  const metadata = { name, namespace: 'kube-system' };
  return { apiVersion: 'v1', kind: 'Secret', type: 'juju.is/token-auth', metadata, data: Object.fromEntries(data) };
}

export function kubeconfig(server: string, ca: string, user: string, token: string) {
  return stringify({
    apiVersion: 'v1',
    clusters: [{ cluster: { 'certificate-authority-data': btoa(ca), server }, name: 'juju-cluster' }],
    contexts: [{ context: { cluster: 'juju-cluster', user }, name: 'juju-context' }],
    'current-context': 'juju-context',
    kind: 'Config',
    preferences: {},
    users: [{ name: user, user: { token } }],
  });
}

export function dnsObjects() {
  const labels = { 'k8s-app': 'kube-dns', 'app.kubernetes.io/name': 'coredns' };
  const metadata = (name) => ({ name, namespace: 'kube-system', labels: { 'cdk-addons': 'true' } });
  const container = { name: 'coredns', image: `${REGISTRY}/coredns/coredns:1.9.4` };
  const template = { metadata: { labels }, spec: { containers: [container], dnsPolicy: 'Default' } };
  return [
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: metadata('coredns'),
      spec: { replicas: 1, selector: { matchLabels: labels }, template },
    },
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: metadata('kube-dns'),
      spec: { clusterIP: DNS_ADDRESS, selector: labels, ports: [{ name: 'dns', port: 53, protocol: 'UDP' }] },
    },
  ];
}

export const KUBELET_ADMIN = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRoleBinding',
  metadata: { name: 'apiserver-kubelet-api-admin' },
  roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'system:kubelet-api-admin' },
  subjects: [{ apiGroup: 'rbac.authorization.k8s.io', kind: 'User', name: 'system:kube-apiserver' }],
};

export const SYSCTL = `net.ipv4.conf.all.forwarding=1
net.ipv4.conf.all.rp_filter=1
${[4, 6].flatMap((v) => [128, 28672, 32768].map((n, i) => `net.ipv${v}.neigh.default.gc_thresh${i + 1}=${n}`)).join('\n')}
fs.inotify.max_user_instances=8192
fs.inotify.max_user_watches=1048576
kernel.panic=10
kernel.panic_on_oops=1
vm.overcommit_memory=1
`;
