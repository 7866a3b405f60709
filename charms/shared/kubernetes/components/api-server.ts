import type { FilePlan } from 'charmkit';
import { ENCRYPTION_FLAG } from '../encryption.js';
import { TOKEN_ISSUER } from '../flags/defaults.js';
import { answers, apiReady } from '../health.js';
import { kubeconfig, type Access } from '../kubeconfig.js';
import { httpsUrl, LOCAL_API, PATHS } from '../paths.js';
import type { KeyPair } from '../pki.js';
import { tokenWebhookConfig } from '../programs/config.js';
import { configFile, helperDaemon, snapDaemon, type ComponentPlan, type Launch } from './component.js';

/** The Python charms' name, so that ours takes its place. */
export const WEBHOOK_SERVICE = 'cdk.master.auth-webhook';
const WEBHOOK = { host: '127.0.0.1', port: 5000 };
const WEBHOOK_URL = `https://${WEBHOOK.host}:${WEBHOOK.port}`;

const CIPHERS = ['ECDSA', 'RSA'].flatMap((key) =>
  ['AES_128_GCM_SHA256', 'AES_256_GCM_SHA384', 'CHACHA20_POLY1305_SHA256'].map(
    (rest) => `TLS_ECDHE_${key}_WITH_${rest}`,
  ),
);

const AUDIT_FLAGS = {
  'audit-policy-file': PATHS.auditPolicy,
  'audit-log-path': PATHS.auditLog,
  'audit-log-maxage': 30,
  'audit-log-maxsize': 100,
  'audit-log-maxbackup': 10,
};

export const SERVING_FILES = [PATHS.ca, PATHS.serverCertificate, PATHS.serverKey];
export const SERVING_FLAGS = { 'tls-cert-file': PATHS.serverCertificate, 'tls-private-key-file': PATHS.serverKey };

export function pairFiles(certificatePath: string, keyPath: string, { certificate, key }: KeyPair): FilePlan[] {
  return [
    { path: certificatePath, content: certificate },
    { path: keyPath, content: key, secret: true },
  ];
}

export function tokenWebhook({ ca, token }: Access, forwardTo?: string, host = WEBHOOK.host): ComponentPlan {
  const content = tokenWebhookConfig({
    listen: { ...WEBHOOK, host },
    certFile: PATHS.serverCertificate,
    keyFile: PATHS.serverKey,
    adminToken: token,
    knownTokensFile: '/root/cdk/known_tokens.csv',
    forwardTo,
    api: { server: LOCAL_API, caFile: PATHS.ca },
  });
  return helperDaemon({
    name: WEBHOOK_SERVICE,
    description: 'Token webhook of the Kubernetes API server',
    program: 'token-webhook',
    config: { path: '/root/cdk/auth-webhook/config.json', content },
    health: answers({ url: `${httpsUrl(host, WEBHOOK.port)}/healthz`, tls: { ca } }),
  });
}

export interface ApiServer {
  address: string;
  admin: Access;
  serviceRanges: readonly string[];
  serviceAccountKey: string;
  /** What it shows to kubelets and to aggregated API servers. */
  client: KeyPair;
  etcd: { urls: readonly string[]; ca: string; client: KeyPair };
  authorizationMode: string;
  allowPrivileged: boolean;
  /** Without one, nothing is audited. */
  auditPolicy?: object;
  /** The file for `--encryption-provider-config`, if the charm provides it. */
  encryptionConfig?: FilePlan;
}

export const API_CLIENT_NAME = 'system:kube-apiserver';

/** Without this, `kubectl logs` and `kubectl exec` are refused by the kubelets. */
export const KUBELET_ACCESS = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRoleBinding',
  metadata: { name: 'apiserver-kubelet-api-admin' },
  roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'system:kubelet-api-admin' },
  subjects: [{ apiGroup: 'rbac.authorization.k8s.io', kind: 'User', name: API_CLIENT_NAME }],
};

export function apiServer(launch: Launch, server: ApiServer): ComponentPlan {
  const { admin, etcd } = server;
  const webhook = kubeconfig({ server: `${WEBHOOK_URL}/v1`, ca: admin.ca, user: 'kube-apiserver', token: '' });
  return snapDaemon('kube-apiserver', launch, {
    flags: {
      'advertise-address': server.address,
      ...SERVING_FLAGS,
      'tls-cipher-suites': CIPHERS.join(','),
      'etcd-servers': etcd.urls.join(','),
      'etcd-cafile': PATHS.etcdClientCa,
      'etcd-certfile': PATHS.etcdClientCertificate,
      'etcd-keyfile': PATHS.etcdClientKey,
      [ENCRYPTION_FLAG]: server.encryptionConfig?.path,
      'storage-backend': 'etcd3',
      'anonymous-auth': false,
      'client-ca-file': PATHS.ca,
      'authentication-token-webhook-config-file': PATHS.webhookKubeconfig,
      'authentication-token-webhook-cache-ttl': '1m0s',
      'service-account-issuer': TOKEN_ISSUER,
      'service-account-key-file': PATHS.serviceAccountKey,
      'service-account-signing-key-file': PATHS.serviceAccountKey,
      'authorization-mode': server.authorizationMode,
      'allow-privileged': server.allowPrivileged,
      ...(server.auditPolicy && AUDIT_FLAGS),
      'enable-admission-plugins': 'NodeRestriction',
      'kubelet-certificate-authority': PATHS.ca,
      'kubelet-client-certificate': PATHS.clientCertificate,
      'kubelet-client-key': PATHS.clientKey,
      'kubelet-preferred-address-types': 'InternalIP,Hostname,InternalDNS,ExternalDNS,ExternalIP',
      'requestheader-client-ca-file': PATHS.ca,
      'requestheader-allowed-names': API_CLIENT_NAME,
      'requestheader-username-headers': 'X-Remote-User',
      'requestheader-group-headers': 'X-Remote-Group',
      'requestheader-extra-headers-prefix': 'X-Remote-Extra-',
      'proxy-client-cert-file': PATHS.clientCertificate,
      'proxy-client-key-file': PATHS.clientKey,
      'enable-aggregator-routing': true,
      'service-cluster-ip-range': server.serviceRanges.join(','),
      profiling: false,
      'min-request-timeout': 300,
      // Without it, open watches keep a stopping server alive for a minute.
      'shutdown-watch-termination-grace-period': '2s',
      v: 1,
    },
    files: [
      ...pairFiles(PATHS.clientCertificate, PATHS.clientKey, server.client),
      ...pairFiles(PATHS.etcdClientCertificate, PATHS.etcdClientKey, etcd.client),
      { path: PATHS.etcdClientCa, content: etcd.ca },
      { path: PATHS.serviceAccountKey, content: server.serviceAccountKey, secret: true },
      { path: PATHS.webhookKubeconfig, content: webhook },
      ...(server.auditPolicy ? [configFile(PATHS.auditPolicy, server.auditPolicy)] : []),
      ...(server.encryptionConfig ? [server.encryptionConfig] : []),
    ],
    shared: SERVING_FILES,
    probes: () => ({ health: apiReady(admin) }),
  });
}
