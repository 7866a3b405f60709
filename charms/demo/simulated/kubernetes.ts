import type { CommandResult, HttpRequest, HttpResponse } from 'charmkit';
import type { Azure } from '../../../lib/local/azure/index.js';
import { PATHS } from '../../shared/kubernetes/paths.js';
import { SimulatedApi } from './api.js';
import { configComplaints, loadCloudConfig, parseError, readFlags, splitArgs, startError } from './binaries.js';
import type { CloudConfig } from './cloud-config.js';
import { Controllers } from './controllers.js';
import { keysOf, SimulatedEncryption } from './encryption.js';
import { SimulatedEtcd } from './etcd.js';
import { readJson, REFUSED, reply, type Host, type Process } from './host.js';
import { SimulatedBackups } from './snapshots.js';
import { ObjectStore } from './store.js';
import { SimulatedTls, UNTRUSTED } from './tls.js';
import type { SimulatedWorkloads } from './workloads.js';

const API_SERVER = 'snap.kube-apiserver.daemon';
const MANAGER = 'snap.kube-controller-manager.daemon';
const WEBHOOK = 'cdk.master.auth-webhook';
const API_PROXY = 'charmkit-api-proxy';
const API_START_MS = 3000;

const HEALTH_PORTS: Record<string, string> = {
  5000: WEBHOOK,
  10248: 'snap.kubelet.daemon',
  10256: 'snap.kube-proxy.daemon',
  10257: MANAGER,
  10259: 'snap.kube-scheduler.daemon',
  10270: 'charmkit-reloader',
  10271: 'charmkit-exporter',
};

interface Kubeconfig {
  users: { user: { token?: string } }[];
  clusters?: { cluster: { 'certificate-authority-data'?: string } }[];
}

/** One cluster's programs, as the charms meet them: over HTTP, as commands, and as services that may exit. */
export class SimulatedKubernetes {
  readonly etcd: SimulatedEtcd = new SimulatedEtcd(() =>
    this.processes.has(API_SERVER) ? this.store.revision + 2 : 1,
  );
  /** The URLs at which an etcd that another charm runs is serving. */
  readonly relatedEtcd = new Set<string>();
  readonly store: ObjectStore;
  readonly backups: SimulatedBackups;
  readonly controllers: Controllers;
  readonly encryption: SimulatedEncryption;
  readonly tls = new SimulatedTls();
  private readonly api: SimulatedApi;
  private readonly hosts = new Map<string, Host>();
  private readonly processes = new Map<string, Map<Host, Process>>();
  private readonly tokenSecrets = new Map<string, string>();
  private lease?: { holder: Process; config?: CloudConfig };

  constructor(azure: Azure, now: () => number) {
    this.store = new ObjectStore(now);
    this.encryption = new SimulatedEncryption(this.store);
    this.backups = new SimulatedBackups(this.etcd, this.store, this.encryption);
    const isConnected = (process: Process): boolean => {
      const server = this.isUp(process) ? this.serverVia(process.host) : undefined;
      return server !== undefined && this.isTrusted(server, process.cas) && this.accepts(server, process.token);
    };
    this.controllers = new Controllers(this.store, {
      azure,
      now,
      isConnected,
      works: (component) =>
        this.readyApiServers().length > 0 && this.running(`snap.${component}.daemon`).some(isConnected),
      cloudConfig: () => this.elect()?.config,
    });
    this.api = new SimulatedApi(this.store, this.controllers);
  }

  /** The running process of a service, such as `snap.kubelet.daemon`. */
  process(host: Host, service: string): Process | undefined {
    return host.isRunning(service) ? this.processes.get(service)?.get(host) : undefined;
  }

  get workloads(): SimulatedWorkloads {
    return this.controllers.workloads;
  }

  readyApiServers(): Process[] {
    return this.running(API_SERVER).filter((server) => this.isReady(server));
  }

  /** Gives the line that the service exits with, if it does. */
  start(host: Host, service: string, snapArgs: (snap: string) => string | undefined): string | undefined {
    this.hosts.set(host.address, host);
    if (service === 'etcd') this.tls.memberStarted(host);
    if (service === 'etcd') return this.backups.startEtcd(host);
    const [, component] = /^snap\.(kube[\w-]+)\.daemon$/.exec(service) ?? [];
    if (!component) return undefined;

    const started = this.processes.get(service) ?? new Map<Host, Process>();
    this.processes.set(service, started);
    started.delete(host);
    const flags = readFlags(splitArgs(snapArgs(component) ?? ''));
    // A controller manager reads its cloud config only on winning the lease.
    const loads = component === 'kubelet' || (service === MANAGER && !this.elect());
    const error =
      parseError(component, host.snapVersion(component) ?? '', flags) ??
      startError(host, flags) ??
      (loads ? loadCloudConfig(host, flags).error : undefined);
    if (error) return `Error: ${error}`;

    // The scheduler names its own kubeconfig in its config file, and the same one in this other flag.
    const path = flags.get('kubeconfig') ?? flags.get('authentication-kubeconfig');
    const kubeconfig = readJson<Kubeconfig>(host, path);
    const token = kubeconfig?.users[0]?.user.token;
    const authority = kubeconfig?.clusters?.[0]?.cluster['certificate-authority-data'];
    const credentials =
      service === API_SERVER
        ? { cas: host.readFile(flags.get('etcd-cafile') ?? ''), keys: keysOf(host, flags) }
        : { token, cas: authority && Buffer.from(authority, 'base64').toString() };
    const process = {
      host,
      service,
      flags,
      startedAt: host.now(),
      version: host.snapVersion(component),
      ...credentials,
    };
    started.set(host, process);
    if (component === 'kubelet') this.controllers.kubeletStarted(process);
    if (service === MANAGER) this.elect();
    return undefined;
  }

  /** A program run by hand: a dry run with `--version`, or else a trial run that logs how far it got. */
  run(host: Host, component: string, args: readonly string[]): Partial<CommandResult> {
    const version = host.snapVersion(component);
    if (!version) return { ended: 'missing' };
    const flags = readFlags(args);
    if (flags.has('write-config-to') || flags.get('client-ca-file')?.startsWith('/dev/null/'))
      return configComplaints(host, flags);
    const isDry = flags.has('version') || flags.has('help');
    const error =
      parseError(component, version, flags) ??
      (isDry ? undefined : (startError(host, flags) ?? loadCloudConfig(host, flags).error));
    if (error) return { exitCode: 1, stderr: `Error: ${error}\n` };
    if (isDry) return { stdout: `Kubernetes v${version}\n` };
    return { ended: 'timed-out', stderr: '"Warning: controller is disabled"\n' };
  }

  request(from: Host, request: HttpRequest): HttpResponse {
    const { hostname, port, pathname } = new URL(request.url);
    const host = hostname === '127.0.0.1' ? from : this.hosts.get(hostname);
    if (!host) return REFUSED;
    if ((port === '2379' || port === '2380') && host.isRunning('etcd')) {
      if (!this.tls.memberAdmits(host, request.tls)) return UNTRUSTED;
      if (port === '2379' && this.isCutOff(host)) return reply(503, { health: 'false' });
    }
    if (port === '2379') return this.etcd.answer(host, pathname, request.body) ?? REFUSED;
    if (port === '2380') return this.etcd.answerPeer(host, pathname) ?? REFUSED;
    if (port !== '6443') {
      if (!host.isRunning(HEALTH_PORTS[port] ?? '')) return REFUSED;
      return this.tls.trusts(request.tls?.ca, host.readFile(PATHS.serverCertificate)) ? reply(200, 'ok') : UNTRUSTED;
    }

    const server = this.serverVia(host);
    if (!server) return REFUSED;
    if (!this.isTrusted(server, request.tls?.ca)) return UNTRUSTED;
    if (!this.accepts(server, request.headers?.authorization?.replace(/^Bearer /, ''))) {
      return reply(401, { reason: 'Unauthorized', message: 'Unauthorized' });
    }
    if (!this.isReady(server)) return reply(500, '[-]etcd failed: reason withheld\nreadyz check failed');
    if (/^\/(ready|live|health)z$/.test(pathname)) return reply(200, 'ok');
    const version = server.host.snapVersion('kube-apiserver') ?? '';
    if (pathname === '/version') return reply(200, { gitVersion: `v${version}` });
    const serviceRanges = server.flags.get('service-cluster-ip-range')?.split(',') ?? [];
    const answer = this.api.answer(request, { serviceRanges, minor: Number(version.split('.')[1]) });
    if (answer.status < 300) this.encryption.note(request, answer.body, server.keys ?? []);
    return answer;
  }

  private isTrusted({ host, flags }: Process, cas: string | undefined): boolean {
    return this.tls.trusts(cas, host.readFile(flags.get('tls-cert-file') ?? ''));
  }

  private isCutOff(host: Host): boolean {
    return this.tls.isCutOff(host, this.etcd.members.filter(({ isLearner }) => !isLearner).length);
  }

  private reachesOwnEtcd({ host, flags, cas }: Process): boolean {
    const client = { ca: cas, cert: host.readFile(flags.get('etcd-certfile') ?? '') };
    return this.etcd.serves(host) && this.tls.memberAdmits(host, client) && !this.isCutOff(host);
  }

  private isUp(process: Process): boolean {
    return this.process(process.host, process.service) === process;
  }

  private running(service: string): Process[] {
    return [...(this.processes.get(service)?.values() ?? [])].filter((process) => this.isUp(process));
  }

  private isReady(server: Process): boolean {
    const { host, startedAt, flags, keys } = server;
    if (this.encryption.needed(keys).length > 0) return false;
    const reachesEtcd = flags
      .get('etcd-servers')
      ?.split(',')
      .some((url) => (url.includes('127.0.0.1:2379') ? this.reachesOwnEtcd(server) : this.relatedEtcd.has(url)));
    return Boolean(reachesEtcd) && host.now() - startedAt >= API_START_MS;
  }

  /** What answers on a machine's port 6443: its own API server, or one behind its proxy. */
  private serverVia(host: Host): Process | undefined {
    if (!host.isRunning(API_PROXY)) return this.process(host, API_SERVER);
    const backends = readJson<{ backends: string[] }>(host, '/root/cdk/api-proxy.json')?.backends ?? [];
    return this.readyApiServers().find((server) => backends.includes(`https://${server.host.address}:6443`));
  }

  /** Authenticates as the token webhook does. Authorization is not simulated, so a known token may do anything. */
  private accepts({ host }: Process, token: string | undefined): boolean {
    if (!token || !host.isRunning(WEBHOOK)) return false;
    const password = Buffer.from(token).toString('base64');
    const isStored = (): boolean =>
      this.store.get('secrets', this.tokenSecrets.get(password) ?? '', 'kube-system')?.data?.password === password;
    if (isStored()) return true;
    if (token === readJson<{ adminToken: string }>(host, '/root/cdk/auth-webhook/config.json')?.adminToken) return true;
    for (const { metadata, data } of this.store.list('secrets', 'kube-system')) {
      if (data?.password) this.tokenSecrets.set(data.password, metadata.name);
    }
    return isStored();
  }

  /** The lease stays with its holder while that runs, and then goes to the first that can load its cloud config. */
  private elect(): typeof this.lease {
    if (this.lease && this.isUp(this.lease.holder)) return this.lease;
    const candidates = this.running(MANAGER).map((holder) => ({
      holder,
      ...loadCloudConfig(holder.host, holder.flags),
    }));
    return (this.lease = candidates.find(({ error }) => !error));
  }
}
