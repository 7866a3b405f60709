// The Python charms' paths, so that their machines can be taken over. The strict snaps can read /root/cdk.
export const PATHS = {
  ca: '/root/cdk/ca.crt',
  serverCertificate: '/root/cdk/server.crt',
  serverKey: '/root/cdk/server.key',
  clientCertificate: '/root/cdk/client.crt',
  clientKey: '/root/cdk/client.key',
  serviceAccountKey: '/root/cdk/serviceaccount.key',
  encryptionConfig: '/root/cdk/encryption-config.json',
  etcdClientCa: '/root/cdk/etcd/client-ca.pem',
  etcdClientCertificate: '/root/cdk/etcd/client-cert.pem',
  etcdClientKey: '/root/cdk/etcd/client-key.pem',
  adminKubeconfig: '/root/.kube/config',
  kubeletKubeconfig: '/root/cdk/kubeconfig',
  proxyKubeconfig: '/root/cdk/kubeproxyconfig',
  controllerManagerKubeconfig: '/root/cdk/kubecontrollermanagerconfig',
  schedulerKubeconfig: '/root/cdk/kubeschedulerconfig',
  webhookKubeconfig: '/root/cdk/auth-webhook/auth-webhook-conf.yaml',
  kubeletConfig: '/root/cdk/kubelet/config.yaml',
  /** No program reads it. It is an input of the kubelet, which gives every pod a new token when it restarts. */
  podTokenEpoch: '/root/cdk/kubelet/pod-token-epoch',
  proxyConfig: '/root/cdk/kubeproxy/config.yaml',
  schedulerConfig: '/root/cdk/kube-scheduler-config.yaml',
  auditPolicy: '/root/cdk/audit/audit-policy.yaml',
  auditLog: '/root/cdk/audit/audit.log',
  sysctl: '/etc/sysctl.d/50-kubernetes-charm.conf',
  cniConfigs: '/etc/cni/net.d',
} as const;

export const API_PORT = 6443;
/** A control-plane unit's own API server, or a worker's proxy to all of them. */
export const LOCAL_API = `https://127.0.0.1:${API_PORT}`;

export function cloudConfigPath(snap: string): string {
  return `/var/snap/${snap}/common/cloud-config.conf`;
}

export function httpsUrl(address: string, port: number): string {
  return `https://${address.includes(':') ? `[${address}]` : address}:${port}`;
}
