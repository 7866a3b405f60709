// Stand-ins for the rest of Charmed Kubernetes. They write what the Python charms write, in the same encodings.
import { X509Certificate } from 'node:crypto';
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { issue, newAuthority, newKey, publicKeyOf } from '../../../charms/shared/kubernetes/pki.js';
import type { StandIn } from '../../../lib/testing/index.js';
import { Cluster, daemon } from '../cluster/support.js';

export const SOCKET = 'unix:///var/run/containerd/containerd.sock';
export const ETCD_URLS = ['https://10.0.0.2:2379', 'https://10.0.0.3:2379'];
export const POD_RANGE = '10.1.0.0/16';

const subordinateOn = (name: string) => ({ interface: name, scope: 'container' as const });
const text = { type: 'string' };

export const STAND_INS = {
  easyrsa: { provides: { client: 'tls-certificates' } },
  etcd: { provides: { db: 'etcd' }, requires: { certificates: 'tls-certificates' } },
  containerd: { subordinate: true, requires: { containerd: subordinateOn('container-runtime') } },
  calico: {
    subordinate: true,
    requires: { cni: subordinateOn('kubernetes-cni'), etcd: 'etcd' },
    options: { cidr: text, vxlan: text, 'image-registry': text },
  },
  balancer: { provides: { 'lb-consumers': 'loadbalancer' } },
  pythonWorker: { requires: { 'kube-control': 'kube-control' } },
  pythonPlane: { provides: { 'kube-control': 'kube-control' } },
};
type Kind = keyof typeof STAND_INS;

export async function pairFrom(authority, commonName: string, names: string[], now: number) {
  const key = newKey();
  const usage = ['server', 'client'] as const;
  return { key, cert: await issue(authority, { commonName, names, usage }, publicKeyOf(key), now) };
}

export class MixedCluster extends Cluster {
  readonly others = new Map<string, { kind: Kind; app: StandIn; authority? }>();
  /** The applications that answer nothing for now. */
  readonly silent = new Set<string>();
  private readonly answered = new Map<string, string>();

  add(kind: Kind, name: string = kind, options = {}) {
    const app = this.model.deployStandIn(name, { ...STAND_INS[kind], ...options });
    this.others.set(name, { kind, app });
    return app;
  }

  async authorityOf(name: string) {
    return (this.others.get(name).authority ??= await newAuthority(name, this.model.now()));
  }

  /** Runs hooks, and lets the stand-ins answer, until neither has more to do. */
  async settle() {
    do await this.model.settle({ order: 'random' });
    while (await this.answerAll());
  }

  override async change(application: string, options: Record<string, string | null>) {
    this.mark();
    this.model.config(application, options);
    await this.settle();
  }

  /** A file as the running process of a component read it. */
  seenBy(unit: string, component: string, path: string) {
    return this.model.machine(unit).process(daemon(component))?.readFile(path);
  }

  servedNames(unit: string, component = 'kube-apiserver') {
    const { subjectAltName } = new X509Certificate(this.seenBy(unit, component, PATHS.serverCertificate));
    return subjectAltName.split(', ').map((name) => name.replace(/^[^:]+:/, ''));
  }

  /** The status with which the first API server answers this token. */
  async statusFor(token: string, from: string) {
    const url = `https://${this.kubernetes.readyApiServers()[0].host.address}:6443/readyz`;
    return (await this.model.machine(from).request({ url, headers: { authorization: `Bearer ${token}` } })).status;
  }

  async answerAll() {
    let wrote = false;
    for (const { id, ends, life } of this.model.relations()) {
      if (life !== 'alive') continue;
      const endpoints = ends.map(({ application, endpoint }) => ({ application, name: endpoint.name }));
      for (const [own, far] of [endpoints, endpoints.toReversed()]) {
        const other = this.others.get(own.application);
        if (!other || !far || this.silent.has(own.application)) continue;
        for (const [unit, asker] of this.pairsOf(own, far)) {
          const bag = this.model.bag(id, asker);
          const key = `${id} ${unit} ${asker}`;
          const question = JSON.stringify([bag.sans, bag.client_cert_requests, Boolean(bag['kubeconfig-hash'])]);
          if (this.answered.get(key) === question || this.model.bag(id, unit).connection_string) continue;
          this.answered.set(key, question);
          const answer = await this.answer(other.kind, own, bag, this.model.machine(asker));
          if (answer) other.app.setUnitData(id, answer, unit);
          wrote ||= answer !== undefined;
        }
      }
    }
    return wrote;
  }

  /** Each unit of a stand-in, with each unit that it sees. */
  private pairsOf(own, far) {
    const isSubordinate = own.name === 'containerd' || own.name === 'cni';
    return this.model.units(own.application).flatMap((unit) =>
      this.model
        .units(far.application)
        .filter(({ machine }) => !isSubordinate || machine === unit.machine)
        .map(({ name }) => [unit.name, name]),
    );
  }

  private async answer(kind: Kind, { application, name: endpoint }, bag, machine) {
    const pair = async (name: string, names = []) =>
      pairFrom(await this.authorityOf(application), name, names, this.model.now());
    if (kind === 'containerd') {
      await machine.restartService('containerd');
      return { socket: JSON.stringify(SOCKET), runtime: '"remote"', nvidia_enabled: 'false' };
    }
    if (endpoint === 'cni' && bag['kubeconfig-hash']) {
      machine.files.set(`${PATHS.cniConfigs}/10-calico.conflist`, { content: '{}', mode: 0o644 });
      return { cidr: POD_RANGE, 'cni-conf-file': '10-calico.conflist' };
    }
    if (endpoint === 'db') {
      const { certificate: client_ca } = await this.authorityOf(application);
      const { cert: client_cert, key: client_key } = (this.others.get(application)['client'] ??= await pair('client'));
      for (const url of ETCD_URLS) this.kubernetes.relatedEtcd.add(url);
      return { connection_string: ETCD_URLS.join(), version: '3.4.22', client_ca, client_cert, client_key };
    }
    if (kind !== 'easyrsa') return undefined;
    const answer = { ca: (await this.authorityOf(application)).certificate };
    if (!bag.common_name) return answer;
    const server = await pair(bag.common_name, JSON.parse(bag.sans));
    const clients = {};
    for (const name of Object.keys(JSON.parse(bag.client_cert_requests ?? '{}'))) clients[name] = await pair(name);
    return {
      ...answer,
      [`${bag.unit_name}.server.cert`]: server.cert,
      [`${bag.unit_name}.server.key`]: server.key,
      [`${bag.unit_name}.processed_client_requests`]: JSON.stringify(clients),
    };
  }
}
