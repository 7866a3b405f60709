// What kubelets and controllers would have done by now. It is worked out when an object is read.
import type { Taint } from '../../shared/kubernetes/node-marks.js';
import { PATHS } from '../../shared/kubernetes/paths.js';
import type { Azure } from '../../../lib/local/azure/index.js';
import { vmId } from '../../../lib/local/azure/state.js';
import type { CloudConfig } from './cloud-config.js';
import { CloudControllerManager, isControllerManager, type Candidate, type PodSpec } from './cloud-controller.js';
import { readJson, type Process } from './host.js';
import { ensureLoadBalancer, type Service } from './load-balancer.js';
import { ApiError, hasLabels, type Labels, type ObjectStore, type Stored } from './store.js';

type Node = Stored<{ providerID?: string; taints?: Taint[] }>;
type Workload = Stored<{
  replicas?: number;
  template: { metadata: { labels: Labels }; spec: PodSpec & { nodeSelector?: Labels } };
}>;

const ROLL_MS = 2000;
const UNINITIALIZED = 'node.cloudprovider.kubernetes.io/uninitialized';
const readiness = (isReady: boolean): object => ({
  conditions: [{ type: 'Ready', status: isReady ? 'True' : 'False' }],
});

export interface Surroundings {
  azure: Azure;
  now(): number;
  /** Whether the process is up, and its token is accepted. */
  isConnected(process: Process): boolean;
  /** As the kube-controller-manager that holds the lease loaded it. */
  cloudConfig(): CloudConfig | undefined;
}

export class Controllers {
  /** A pod whose image contains one of these never starts. */
  readonly missingImages = new Set<string>();
  readonly cloud: CloudControllerManager;
  private readonly kubelets = new Map<string, Process>();
  private readonly registering = new Set<string>();

  constructor(
    private readonly store: ObjectStore,
    private readonly around: Surroundings,
  ) {
    const candidates = (): Candidate[] => this.workloads('kube-system').flatMap((each) => this.candidate(each) ?? []);
    this.cloud = new CloudControllerManager(store, around.azure, around.now, candidates);
  }

  kubeletStarted(kubelet: Process): void {
    const name = kubelet.flags.get('hostname-override') ?? kubelet.host.name;
    this.kubelets.set(name, kubelet);
    this.registering.add(name);
  }

  get(resource: string, name: string, namespace?: string): Stored | undefined {
    if (resource === 'leases' && namespace === 'kube-node-lease') return this.nodeLease(name);
    if (resource === 'leases' && name === 'cloud-controller-manager') return this.cloud.lease();
    if (resource === 'nodes') this.register(name);
    const object = this.store.get(resource, name, namespace);
    return object && this.current(object);
  }

  list(resource: string, namespace?: string): Stored[] {
    if (resource === 'pods') {
      return [...this.store.list('pods', namespace), ...this.workloads(namespace).flatMap((each) => this.podsOf(each))];
    }
    if (resource === 'endpointslices')
      return this.store.list<Service>('services', namespace).map((each) => this.slice(each));
    if (resource === 'nodes') for (const name of this.registering) this.register(name);
    return this.store.list(resource, namespace).map((object) => this.current(object));
  }

  /**
   * Evicts a pod that a test stored directly. Nothing replaces it, and any disruption budget that selects it refuses
   * the eviction.
   */
  evict(name: string, namespace?: string): object {
    const pod = this.store.get('pods', name, namespace);
    if (!pod) throw new ApiError(404, 'NotFound', `pods "${name}" not found`);
    const budgets = this.store.list<Stored<{ selector: { matchLabels: Labels } }>>('poddisruptionbudgets', namespace);
    if (budgets.some(({ spec }) => hasLabels(pod, spec?.selector.matchLabels ?? {}))) {
      throw new ApiError(429, 'TooManyRequests', "Cannot evict pod as it would violate the pod's disruption budget.");
    }
    this.store.delete('pods', name, namespace);
    return {};
  }

  /** A pod's log. Only cloud-controller-manager's pods have one. */
  log(name: string, namespace?: string): string {
    const owner = this.workloads(namespace).find((each) => this.podsOf(each).some((pod) => pod.metadata.name === name));
    const candidate = owner && this.candidate(owner);
    if (candidate) return this.cloud.log(candidate);
    const spec = this.store.get<Stored<PodSpec>>('pods', name, namespace)?.spec;
    if (!spec) throw new ApiError(404, 'NotFound', `pods "${name}" not found`);
    return isControllerManager(spec) ? this.cloud.alone(spec).log : '';
  }

  /** A pod that was stored directly keeps its status, unless it runs cloud-controller-manager. */
  private pod(pod: Stored<PodSpec>): Stored {
    const { spec } = pod;
    if (!spec?.containers || !isControllerManager(spec)) return pod;
    if (this.store.specAge(pod) < ROLL_MS || !this.connectedKubelet(spec.nodeName ?? '')) return pod;
    return { ...pod, status: { containerStatuses: [this.unpulled(spec) ?? this.cloud.alone(spec).status] } };
  }

  private candidate(workload: Workload): Candidate | undefined {
    const spec = workload.spec?.template.spec;
    if (!spec || !isControllerManager(spec) || !this.hasRolled(workload)) return undefined;
    const node = this.store
      .list('nodes')
      .find((each) => hasLabels(each, spec.nodeSelector ?? {}) && this.connectedKubelet(each.metadata.name));
    const startedAt = this.around.now() - this.store.specAge(workload) + ROLL_MS;
    const { uid, generation } = workload.metadata;
    return node && { key: `${uid}-${generation}`, spec, node: node.metadata.name, startedAt };
  }

  private current(object: Stored): Stored {
    if (object.kind === 'Pod') return this.pod(object as Stored<PodSpec>);
    if (object.kind === 'Node') return this.node(object);
    if (object.apiVersion === 'apps/v1') return this.workload(object as Workload);
    if (object.kind !== 'Service') return object;
    return ensureLoadBalancer(this.store, this.around.azure, this.around.cloudConfig() ?? this.cloud.config(), object);
  }

  private connectedKubelet(name: string): Process | undefined {
    const kubelet = this.kubelets.get(name);
    return kubelet && this.around.isConnected(kubelet) ? kubelet : undefined;
  }

  private isReady(name: string): boolean {
    const host = this.connectedKubelet(name)?.host;
    return host !== undefined && host.isRunning('containerd') && host.listDirectory(PATHS.cniConfigs).length > 0;
  }

  /** A kubelet registers once for each start, so a Node that is deleted stays away until then. */
  private register(name: string): void {
    const kubelet = this.registering.has(name) ? this.connectedKubelet(name) : undefined;
    if (!kubelet) return;
    this.registering.delete(name);
    const provider = kubelet.flags.get('cloud-provider');
    const taints = provider === 'external' ? [{ key: UNINITIALIZED, value: 'true', effect: 'NoSchedule' }] : [];
    const chosen =
      readJson<{ registerWithTaints?: Taint[] }>(kubelet.host, kubelet.flags.get('config'))?.registerWithTaints ?? [];
    const fresh = { apiVersion: 'v1', kind: 'Node', metadata: { name }, spec: { taints: [...chosen, ...taints] } };
    const node = this.store.get<Node>('nodes', name) ?? fresh;
    this.store.put(provider === 'azure' ? this.initialized(node) : node);
  }

  private initialized(node: Node): Node {
    const taints = node.spec?.taints?.filter(({ key }) => key !== UNINITIALIZED);
    const providerID = `azure://${vmId(this.around.azure, node.metadata.name)}`;
    return { ...node, spec: { ...node.spec, taints, providerID } };
  }

  private node(stored: Node): Node {
    const { name } = stored.metadata;
    const isReady = this.isReady(name);
    const manager = this.store.get<Workload>('daemonsets', 'cloud-node-manager', 'kube-system');
    const isDue = isReady && stored.spec?.taints?.some(({ key }) => key === UNINITIALIZED);
    const node = isDue && manager && this.hasRolled(manager) ? this.store.put(this.initialized(stored)) : stored;
    const kubelet = this.kubelets.get(name);
    const nodeInfo = { kubeletVersion: `v${kubelet?.host.snapVersion('kubelet')}` };
    const silent = { conditions: [{ type: 'Ready', status: 'Unknown' }] };
    return { ...node, status: { ...(this.connectedKubelet(name) ? readiness(isReady) : silent), nodeInfo } };
  }

  private nodeLease(name: string): Stored | undefined {
    const kubelet = this.connectedKubelet(name);
    const spec = kubelet && { renewTime: kubelet.host.date().toISOString() };
    return spec && { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name }, spec };
  }

  private workloads(namespace?: string): Workload[] {
    return ['deployments', 'daemonsets'].flatMap((resource) => this.store.list<Workload>(resource, namespace));
  }

  /** The status of the first container whose image is missing. */
  private unpulled(spec: PodSpec | undefined): object | undefined {
    const missing = spec?.containers.find(({ image }) => [...this.missingImages].some((part) => image.includes(part)));
    const waiting = { reason: 'ImagePullBackOff', message: `Back-off pulling image "${missing?.image}"` };
    return missing && { name: missing.name, ready: false, state: { waiting } };
  }

  private hasRolled(workload: Workload): boolean {
    return this.store.specAge(workload) >= ROLL_MS && !this.unpulled(workload.spec?.template.spec);
  }

  private counts(workload: Workload): { wanted: number; available: number } {
    for (const name of this.registering) this.register(name);
    const nodes = this.store.list('nodes').map(({ metadata }) => metadata.name);
    const wanted = workload.kind === 'DaemonSet' ? nodes.length : (workload.spec?.replicas ?? 1);
    if (!this.hasRolled(workload)) return { wanted, available: 0 };
    const isReady = (name: string): boolean => this.isReady(name);
    return {
      wanted,
      available: workload.kind === 'DaemonSet' ? nodes.filter(isReady).length : nodes.some(isReady) ? wanted : 0,
    };
  }

  private workload(workload: Workload): Workload {
    const { wanted, available } = this.counts(workload);
    const counts =
      workload.kind === 'DaemonSet'
        ? { desiredNumberScheduled: wanted, updatedNumberScheduled: wanted, numberAvailable: available }
        : { replicas: wanted, updatedReplicas: wanted, availableReplicas: available };
    return { ...workload, status: { observedGeneration: workload.metadata.generation, ...counts } };
  }

  private podsOf(workload: Workload): Stored[] {
    const { wanted, available } = this.counts(workload);
    const { name, namespace, generation } = workload.metadata;
    const spec = workload.spec?.template.spec;
    const candidate = this.candidate(workload);
    const container = candidate ? this.cloud.containerStatus(candidate) : this.unpulled(spec);
    const containerStatuses = container ? [container] : [];
    return Array.from({ length: wanted }, (_, index) => ({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { ...workload.spec?.template.metadata, name: `${name}-${generation}-${index}`, namespace },
      spec: { ...spec, ...(candidate && { nodeName: candidate.node }) },
      status: { phase: index < available ? 'Running' : 'Pending', ...readiness(index < available), containerStatuses },
    }));
  }

  private slice({ metadata: { name, namespace }, spec }: Service): Stored & { endpoints: object[] } {
    const endpoints = this.list('pods', namespace)
      .filter((pod) => spec?.selector && hasLabels(pod, spec.selector))
      .map(({ metadata, spec, status }) => ({
        targetRef: { name: metadata.name, uid: metadata.uid },
        nodeName: (spec as { nodeName?: string }).nodeName,
        conditions: { ready: (status as { phase: string }).phase === 'Running' },
      }));
    const metadata = { name, namespace, labels: { 'kubernetes.io/service-name': name } };
    return { apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice', metadata, endpoints };
  }
}
