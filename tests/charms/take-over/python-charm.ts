// Plays the Python kubernetes-control-plane and kubernetes-worker: their paths, flags, formats and databags.
// It shares no plan with the real charms. It runs on simulated machines here, and on real ones in tests/e2e.
import { generateKeyPairSync, hash, randomBytes } from 'node:crypto';
import { stringify } from 'yaml';
import { readInstance } from '../../../charms/shared/azure/index.js';
import type { Machine } from '../../../lib/index.js';
import {
  DNS_ADDRESS,
  dnsObjects,
  kubeconfig,
  KUBELET_ADMIN,
  REGISTRY,
  SYSCTL,
  tokenOf,
  tokenSecret,
  WEBHOOK,
} from './python-formats.js';
import type { Outcome, World } from './python-juju.js';

const SERVICE_RANGE = '10.152.183.0/24';
const TAINT = { key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' };
const cdk = (path: string) => `/root/cdk/${path}`;
const [CA, SERVER_CERT, SERVER_KEY] = [cdk('ca.crt'), cdk('server.crt'), cdk('server.key')];

export interface Surroundings {
  machine: Machine;
  /** The old token webhook, which lives in the charm's directory. */
  webhookCommand: string;
  /** Makes an object in the cluster unless it is there, as soon as the API server is up. */
  create(object, token: string): Promise<void>;
}

export class PythonCharm {
  private readonly writes: Outcome['writes'] = [];
  private readonly machine: Machine;
  private readonly node: string;
  private cloudConfig?: string;

  constructor(
    private readonly world: World,
    private readonly around: Surroundings,
  ) {
    this.machine = around.machine;
    this.node = this.machine.hostname().toLowerCase();
  }

  async reconcile(): Promise<Outcome> {
    return { ready: await this.layOut(), writes: this.writes };
  }

  private send(endpoint: string, values: Record<string, string>, bag: 'unit' | 'app' = 'unit') {
    this.writes.push([this.world.relations[endpoint].id, bag, values]);
  }

  private write(files: Record<string, string>) {
    const changed = Object.entries(files).filter(([path, content]) => this.machine.readFile(path) !== content);
    for (const [path, content] of changed)
      this.machine.writeFile(path, content, /key|config$/.test(path) ? 0o600 : 0o644);
    return changed.length > 0;
  }

  /** The real charms restart everything in every hook. */
  private async daemon(name: string, flags: object, files: Record<string, string>) {
    const { machine } = this;
    if (!(await machine.snap(name))) await machine.installSnap(name, this.world.config.channel, /let|proxy/.test(name));
    const args = Object.entries(flags)
      .map(([key, value]) => `--${key}="${value}"`)
      .join(' ');
    const dropIn = `/etc/systemd/system/snap.${name}.daemon.service.d/always-restart.conf`;
    const wrote = this.write({ ...files, [dropIn]: '[Unit]\nStartLimitIntervalSec=0\n\n[Service]\nRestartSec=10\n' });
    if (!wrote && (await machine.snapOption(name, 'args')) === args) return;
    await machine.setSnapOption(name, 'args', args);
    await machine.reloadServices();
    await machine.restartService(`snap.${name}.daemon`);
  }

  private cloud(name: string, gates: string, more = {}) {
    const path = `/var/snap/${name}/common/cloud-config.conf`;
    const flags = { 'cloud-provider': 'azure', 'cloud-config': path, 'feature-gates': gates, ...more };
    return this.cloudConfig ? { flags, files: { [path]: this.cloudConfig } } : { flags: {}, files: {} };
  }

  /** Tells whether Azure has answered, or is not wanted. */
  private async askAzure(tag: string) {
    const { config, relations, isPlane } = this.world;
    if (!config['stand-in']) return true;
    const vm = await readInstance(this.machine);
    if ('problem' in vm) throw new Error(vm.problem);
    const features = isPlane ? ['network-management', 'security-management', 'loadbalancer-management'] : [];
    const request = {
      charm: this.world.unit.split('/')[0],
      'vm-id': vm.vmId,
      'vm-name': vm.name,
      'res-group': vm.resourceGroup,
      ...Object.fromEntries(['instance-inspection', ...features].map((each) => [`enable-${each}`, true])),
      'instance-tags': { 'k8s-io-cluster-name': tag },
      requested: 'q7ZpL2xa',
    };
    this.send('azure', Object.fromEntries(Object.entries(request).map(([key, value]) => [key, JSON.stringify(value)])));
    const answer = (key: string) => JSON.parse(relations.azure.merged[key] ?? 'null');
    if (!answer('completed')?.[vm.vmId]) return false;
    this.cloudConfig = JSON.stringify({
      useInstanceMetadata: false,
      useManagedIdentityExtension: answer('use-managed-identity'),
      subscriptionId: vm.subscriptionId,
      resourceGroup: vm.resourceGroup,
      location: answer('resource-group-location'),
      vnetName: answer('vnet-name'),
      vnetResourceGroup: answer('vnet-resource-group'),
      subnetName: answer('subnet-name'),
      securityGroupName: answer('security-group-name'),
      loadBalancerSku: 'standard',
      securityGroupResourceGroup: answer('security-group-resource-group'),
      aadClientId: answer('aad-client'),
      aadClientSecret: answer('aad-client-secret'),
      tenantId: answer('tenant-id'),
      ...JSON.parse(config['stand-in']),
    });
    return true;
  }

  private certificates() {
    const { unit, address, isPlane, relations } = this.world;
    const [name, clientName] = [unit.replace('/', '_'), isPlane ? 'system:kube-apiserver' : 'system:kubelet'];
    const service = ['', '.cluster.local', '.default', '.default.svc', '.default.svc.cluster.local'];
    const inCluster = isPlane ? ['10.152.183.1', ...service.map((rest) => `kubernetes${rest}`)] : [];
    this.send('certificates', {
      unit_name: name,
      common_name: address,
      certificate_name: hash('md5', unit),
      sans: JSON.stringify([address, '127.0.0.1', this.node, ...inCluster].sort()),
      client_cert_requests: JSON.stringify({ [clientName]: { sans: null } }),
    });
    const bag = relations.certificates.merged;
    const client = JSON.parse(bag[`${name}.processed_client_requests`] ?? '{}')[clientName];
    if (!client) return undefined;
    const server = { [SERVER_CERT]: bag[`${name}.server.cert`], [SERVER_KEY]: bag[`${name}.server.key`] };
    return { [CA]: bag.ca, ...server, [cdk('client.crt')]: client.cert, [cdk('client.key')]: client.key };
  }

  private async layOut() {
    const { isPlane, leader, relations, shared } = this.world;
    const control = relations['kube-control'].merged;
    const certificates = this.certificates();
    this.send('container-runtime', { sandbox_image: `${REGISTRY}/pause:3.9` });
    if (!isPlane) {
      const request = { kubelet_user: `system:node:${this.node}`, auth_group: 'system:nodes', schema_vers: '[0]' };
      this.send('kube-control', request);
    } else if (leader && !shared['cluster-name'] && relations.peer.id) {
      const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
      shared['service-account-key'] = privateKey.export({ type: 'pkcs1', format: 'pem' }).toString();
      shared['cluster-name'] = `kubernetes-${randomBytes(16).toString('hex')}`;
      this.send('peer', shared, 'app');
    }
    const tag = isPlane ? shared['cluster-name'] : control['cluster-tag'];
    if (!tag || !(await this.askAzure(tag)) || !certificates || !relations['container-runtime'].merged.socket)
      return false;

    const creds = JSON.parse(control.creds ?? '{}')[`system:node:${this.node}`];
    if (isPlane ? !relations.etcd.merged.client_key : !creds) return false;
    this.write(certificates);
    const access = isPlane ? await this.controlPlane() : { ...creds, server: JSON.parse(control['api-endpoints'])[0] };
    return this.joinAsNode(access);
  }

  private async controlPlane() {
    const { address, leader, relations, shared } = this.world;
    const { machine } = this;
    const [server, ca] = ['https://127.0.0.1:6443', machine.readFile(CA)];
    const token = (uid: string) => tokenOf(shared, uid);
    const create = (object) => this.around.create(object, token('admin'));
    const user = (uid, name, groups = '') => create(tokenSecret(uid, name, groups, token(uid)));

    const unit = `[Service]\nExecStart=${this.around.webhookCommand} ${address}\nRestart=always\n[Install]\nWantedBy=multi-user.target\n`;
    const webhookFiles = {
      '/root/.kube/config': kubeconfig(server, ca, 'admin', token('admin')),
      [`/etc/systemd/system/${WEBHOOK}.service`]: unit,
    };
    if (this.write(webhookFiles)) await machine.reloadServices().then(() => machine.restartService(WEBHOOK));
    await this.apiServer();

    await user('admin', 'admin', 'system:masters');
    for (const name of ['kube-controller-manager', 'kube-scheduler', 'kube-proxy']) await user(name, `system:${name}`);
    await user(this.world.unit, `system:node:${this.node}`, 'system:nodes');
    for (const object of [KUBELET_ADMIN, ...dnsObjects()]) await create(object);
    await this.controllers((name) => kubeconfig(server, ca, name, token(name)));

    const tokensOf = (uid) => ({
      kubelet_token: token(uid),
      proxy_token: token('kube-proxy'),
      client_token: token('admin'),
    });
    const creds = {};
    for (const [index, { kubelet_user: name, auth_group: group }] of relations['kube-control'].bags.entries()) {
      const scope = relations['kube-control'].units[index];
      if (!name || !leader) continue;
      await user(scope, name, group);
      creds[name] = { scope, ...tokensOf(scope) };
    }
    this.send('kube-control', {
      'api-endpoints': JSON.stringify([`https://${address}:6443`]),
      'cluster-tag': shared['cluster-name'],
      creds: leader ? JSON.stringify(creds) : '',
      'default-cni': '""',
      'has-xcp': 'false',
      domain: 'cluster.local',
      port: '53',
      'enable-kube-dns': 'True',
      'sdn-ip': DNS_ADDRESS,
      'registry-location': REGISTRY,
    });
    return { server, ...tokensOf(this.world.unit) };
  }

  private apiServer() {
    const { address, relations, shared } = this.world;
    const etcd = relations.etcd.merged;
    const webhook = { 'certificate-authority': CA, server: `https://${address}:5000/v1beta1` };
    const ciphers = ['ECDSA', 'RSA'].flatMap((key) =>
      ['AES_128_GCM_SHA256', 'AES_256_GCM_SHA384', 'CHACHA20_POLY1305_SHA256'].map(
        (rest) => `TLS_ECDHE_${key}_WITH_${rest}`,
      ),
    );
    const encryption = '/var/snap/kube-apiserver/common/encryption/encryption_config.yaml';
    const flags = {
      'advertise-address': address,
      'tls-cert-file': SERVER_CERT,
      'tls-private-key-file': SERVER_KEY,
      'tls-cipher-suites': ciphers.join(),
      'etcd-servers': etcd.connection_string,
      'storage-backend': 'etcd3',
      'etcd-cafile': cdk('etcd/client-ca.pem'),
      'etcd-certfile': cdk('etcd/client-cert.pem'),
      'etcd-keyfile': cdk('etcd/client-key.pem'),
      'anonymous-auth': false,
      'client-ca-file': CA,
      ...(this.machine.readFile(encryption) && { 'encryption-provider-config': encryption }),
      'authentication-token-webhook-config-file': cdk('auth-webhook/auth-webhook-conf.yaml'),
      'authentication-token-webhook-cache-ttl': '1m0s',
      'service-account-issuer': 'https://kubernetes.default.svc',
      'service-account-key-file': cdk('serviceaccount.key'),
      'service-account-signing-key-file': cdk('serviceaccount.key'),
      'authorization-mode': 'Node,RBAC',
      'allow-privileged': true,
      'enable-admission-plugins': 'PersistentVolumeLabel,NodeRestriction',
      'kubelet-certificate-authority': CA,
      'kubelet-client-certificate': cdk('client.crt'),
      'kubelet-client-key': cdk('client.key'),
      'kubelet-preferred-address-types': 'InternalIP,Hostname,InternalDNS,ExternalDNS,ExternalIP',
      'requestheader-client-ca-file': CA,
      'requestheader-allowed-names': 'system:kube-apiserver,client',
      'requestheader-username-headers': 'X-Remote-User',
      'requestheader-group-headers': 'X-Remote-Group',
      'requestheader-extra-headers-prefix': 'X-Remote-Extra-',
      'enable-aggregator-routing': true,
      'proxy-client-cert-file': cdk('client.crt'),
      'proxy-client-key-file': cdk('client.key'),
      'service-cluster-ip-range': SERVICE_RANGE,
      profiling: false,
      'min-request-timeout': 300,
      v: 4,
      'feature-gates': '',
      'audit-log-path': cdk('audit/audit.log'),
      'audit-log-maxage': 30,
      'audit-log-maxsize': 100,
      'audit-log-maxbackup': 10,
    };
    return this.daemon('kube-apiserver', flags, {
      [cdk('serviceaccount.key')]: shared['service-account-key'],
      [cdk('etcd/client-ca.pem')]: etcd.client_ca,
      [cdk('etcd/client-cert.pem')]: etcd.client_cert,
      [cdk('etcd/client-key.pem')]: etcd.client_key,
      [cdk('auth-webhook/auth-webhook-conf.yaml')]: stringify({
        apiVersion: 'v1',
        kind: 'Config',
        clusters: [{ name: 'auth-webhook', cluster: webhook }],
        users: [{ name: 'kube-apiserver' }],
        contexts: [{ name: 'webhook', context: { cluster: 'auth-webhook', user: 'kube-apiserver' } }],
        'current-context': 'webhook',
      }),
    });
  }

  private async controllers(kubeconfigOf: (name: string) => string) {
    const [manager, scheduler] = [cdk('kubecontrollermanagerconfig'), cdk('kubeschedulerconfig')];
    const delegated = (path) => ({ 'authentication-kubeconfig': path, 'authorization-kubeconfig': path });
    const gates = 'RotateKubeletServerCertificate=true,DisableCloudProviders=false';
    const cloud = this.cloud('kube-controller-manager', gates, { 'configure-cloud-routes': false });
    const { cidr } = this.world.relations.cni.merged;
    const flags = {
      kubeconfig: manager,
      ...delegated(manager),
      'root-ca-file': CA,
      'use-service-account-credentials': true,
      'service-account-private-key-file': cdk('serviceaccount.key'),
      'tls-cert-file': SERVER_CERT,
      'tls-private-key-file': SERVER_KEY,
      'cluster-name': this.world.shared['cluster-name'],
      'service-cluster-ip-range': SERVICE_RANGE,
      ...(cidr && { 'cluster-cidr': cidr }),
      'min-resync-period': '3m',
      'terminated-pod-gc-threshold': 12500,
      profiling: false,
      v: 2,
      ...cloud.flags,
    };
    await this.daemon('kube-controller-manager', flags, {
      [manager]: kubeconfigOf('kube-controller-manager'),
      ...cloud.files,
    });
    const config = cdk('kube-scheduler-config.yaml');
    await this.daemon(
      'kube-scheduler',
      { config, ...delegated(scheduler), v: 2, 'feature-gates': '' },
      {
        [scheduler]: kubeconfigOf('kube-scheduler'),
        [config]: stringify({
          apiVersion: 'kubescheduler.config.k8s.io/v1',
          kind: 'KubeSchedulerConfiguration',
          clientConnection: { kubeconfig: scheduler },
          enableProfiling: false,
          enableContentionProfiling: false,
        }),
      },
    );
  }

  private async joinAsNode({ server, kubelet_token, proxy_token, client_token }) {
    const { address, isPlane, relations, config } = this.world;
    const { machine } = this;
    const ca = machine.readFile(CA);
    const admin = kubeconfig(server, ca, 'admin', client_token);
    this.write({ '/root/.kube/config': admin, '/etc/sysctl.d/50-kubernetes-charm.conf': SYSCTL });
    this.send('cni', { 'kubeconfig-hash': hash('sha256', admin), 'image-registry': REGISTRY });
    const { cidr } = relations.cni.merged;
    if (!cidr) return false;
    if (!(await machine.snap('kubectl'))) await machine.installSnap('kubectl', config.channel, true);
    await machine.installPackages(['conntrack', 'iptables']);

    const cloud = this.cloud('kubelet', 'DisableKubeletCloudCredentialProviders=false,DisableCloudProviders=false');
    const flags = {
      config: cdk('kubelet/config.yaml'),
      kubeconfig: cdk('kubeconfig'),
      'hostname-override': this.node,
      // It is passed on with its JSON quotes, which bash takes off.
      'container-runtime-endpoint': relations['container-runtime'].merged.socket,
      'node-ip': address,
      v: 0,
      ...cloud.flags,
    };
    await this.daemon('kubelet', flags, {
      ...cloud.files,
      [cdk('kubeconfig')]: kubeconfig(server, ca, 'kubelet', kubelet_token),
      [cdk('kubelet/config.yaml')]: stringify({
        kind: 'KubeletConfiguration',
        apiVersion: 'kubelet.config.k8s.io/v1beta1',
        address: '0.0.0.0',
        authentication: { anonymous: { enabled: false }, x509: { clientCAFile: CA } },
        port: 10250,
        authorization: { mode: 'Webhook' },
        readOnlyPort: 0,
        tlsCertFile: SERVER_CERT,
        failSwapOn: false,
        tlsPrivateKeyFile: SERVER_KEY,
        clusterDomain: 'cluster.local',
        clusterDNS: [DNS_ADDRESS],
        protectKernelDefaults: true,
        registerWithTaints: isPlane ? [TAINT] : undefined,
      }),
    });
    await this.daemon(
      'kube-proxy',
      { config: cdk('kubeproxy/config.yaml'), v: 0 },
      {
        [cdk('kubeproxyconfig')]: kubeconfig(server, ca, 'kube-proxy', proxy_token),
        [cdk('kubeproxy/config.yaml')]: stringify({
          kind: 'KubeProxyConfiguration',
          apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
          clusterCIDR: cidr,
          clientConnection: { kubeconfig: cdk('kubeproxyconfig') },
          hostnameOverride: this.node,
          conntrack: machine.fileMode('/run/systemd/container') ? { maxPerCore: 0 } : undefined,
        }),
      },
    );
    return true;
  }
}
