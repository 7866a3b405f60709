// What kubelets and controllers would have done by now. It is worked out when an object is read.
import type { Taint } from '../../shared/kubernetes/node-marks.js';
import { PATHS } from '../../shared/kubernetes/paths.js';
import type { Azure } from '../../../lib/local/azure/index.js';
import { vmId } from '../../../lib/local/azure/state.js';
import type { CloudConfig } from './cloud-config.js';
import { CloudControllerManager, isControllerManager, type Candidate, type PodSpec } from './cloud-controller.js';
import { readJson, type Process } from './host.js';
import { ensureLoadBalancer, type Service } from './load-balancer.js';
import { hasEnded, isActive, isHealthy, type Pod } from './pod.js';
import { limitsOf, PRESSURE_TAINTS, pressuresOf, type Limits, type Pressure, type Shortage } from './pressure.js';
import { ApiError, hasLabels, type Labels, type ObjectStore, type Stored } from './store.js';
import { SimulatedWorkloads, type ClusterView, type NodeView } from './workloads.js';

type Node = Stored<{ providerID?: string; taints?: Taint[]; unschedulable?: boolean }>;
type Workload = Stored<{
  replicas?: number;
  template: { metadata: { labels: Labels }; spec: PodSpec & { nodeSelector?: Labels } };
}>;

type ServiceName = { name: string; namespace: string };

const ROLL_MS = 2000;
const UNINITIALIZED = 'node.cloudprovider.kubernetes.io/uninitialized';
const CORDON = 'node.kubernetes.io/unschedulable';
const readiness = (isReady: boolean): { conditions: object[] } => ({
  conditions: [{ type: 'Ready', status: isReady ? 'True' : 'False' }],
});

/** The Node controller keeps a taint for each pressure condition, and one for a cordon. */
function withConditionTaints(node: Node, pressed: readonly string[]): Node {
  const { taints = [], unschedulable } = node.spec ?? {};
  const keys = [...new Set(pressed.flatMap((type) => PRESSURE_TAINTS[type] ?? [])), ...(unschedulable ? [CORDON] : [])];
  const others = taints.filter(({ key }) => key !== CORDON && !Object.values(PRESSURE_TAINTS).includes(key));
  if (keys.length === 0 && others.length === taints.length) return node;
  return {
    ...node,
    spec: { ...node.spec, taints: [...others, ...keys.map((key) => ({ key, effect: 'NoSchedule' }))] },
  };
}

export interface Surroundings {
  azure: Azure;
  now(): number;
  /** Whether the process is up, and its token is accepted. */
  isConnected(process: Process): boolean;
  /** Whether a copy of this program is running and connected. */
  works(component: 'kube-controller-manager' | 'kube-scheduler'): boolean;
  /** As the kube-controller-manager that holds the lease loaded it. */
  cloudConfig(): CloudConfig | undefined;
}

export class Controllers {
  /** A pod whose image contains one of these never starts. */
  readonly missingImages = new Set<string>();
  readonly cloud: CloudControllerManager;
  readonly workloads: SimulatedWorkloads;
  private readonly limits = new Map<string, Limits>();
  private readonly shortages = new Map<string, Shortage>();
  private readonly kubelets = new Map<string, Process>();
  private readonly registering = new Set<string>();

  constructor(
    private readonly store: ObjectStore,
    private readonly around: Surroundings,
  ) {
    const candidates = (): Candidate[] => this.addons('kube-system').flatMap((each) => this.candidate(each) ?? []);
    this.cloud = new CloudControllerManager(store, around.azure, around.now, candidates);
    this.workloads = new SimulatedWorkloads(store, around.now, () => this.view());
  }

  kubeletStarted(kubelet: Process): void {
    const name = kubelet.flags.get('hostname-override') ?? kubelet.host.name;
    this.kubelets.set(name, kubelet);
    this.limits.set(name, limitsOf(kubelet));
    this.registering.add(name);
  }

  get(resource: string, name: string, namespace?: string): Stored | undefined {
    if (resource === 'pods' || resource === 'deployments') this.workloads.catchUp();
    if (resource === 'leases' && namespace === 'kube-node-lease') return this.nodeLease(name);
    if (resource === 'leases' && name === 'cloud-controller-manager') return this.cloud.lease();
    if (resource === 'nodes') this.register(name);
    const object = this.store.get(resource, name, namespace);
    return object && this.current(object);
  }

  /** With `placed`, pods that have no Node are left out. Counting those asks every Node, which is slow among many. */
  list(resource: string, namespace?: string, pods: 'all' | 'placed' = 'all'): Stored[] {
    if (resource === 'pods' || resource === 'deployments') this.workloads.catchUp();
    if (resource === 'pods') {
      const addons = this.addons(namespace).filter((each) => pods === 'all' || this.candidate(each));
      return [...this.store.list('pods', namespace), ...addons.flatMap((each) => this.podsOf(each))];
    }
    if (resource === 'endpointslices')
      return this.store.list<Service>('services', namespace).map((each) => this.slice(each));
    if (resource === 'nodes') for (const name of this.registering) this.register(name);
    return this.store.list(resource, namespace).map((object) => this.current(object));
  }

  /** Leaves a Node this much of a signal such as `memory.available`, from now on. `undefined` ends the shortage. */
  setAvailable(node: string, signal: string, available: number | undefined): void {
    this.workloads.catchUp();
    if (available === undefined) this.shortages.delete(node);
    else this.shortages.set(node, { signal, available, since: this.around.now() });
  }

  /** A pod's log. Only cloud-controller-manager's pods have one. */
  log(name: string, namespace?: string): string {
    const owner = this.addons(namespace).find((each) => this.podsOf(each).some((pod) => pod.metadata.name === name));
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
    if (object.kind === 'APIService') return this.apiService(object as Stored<{ service?: ServiceName }>);
    if (object.kind !== 'Service') return object;
    return ensureLoadBalancer(this.store, this.around.azure, this.around.cloudConfig() ?? this.cloud.config(), object);
  }

  /** The aggregator can use an API while its Service has a ready endpoint. */
  private apiService(object: Stored<{ service?: ServiceName }>): Stored {
    const { name = '', namespace } = object.spec?.service ?? {};
    const service = this.store.get<Service>('services', name, namespace);
    const isServed = service && this.slice(service).endpoints.some(({ conditions }) => conditions.ready);
    const message = isServed
      ? 'all checks passed'
      : `endpoints for service/${name} in "${namespace}" have no addresses`;
    const conditions = [{ type: 'Available', status: isServed ? 'True' : 'False', message }];
    return { ...object, status: { conditions } };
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
    const pressed = this.pressures(name).flatMap((each) =>
      each.reportedAt <= this.around.now() ? each.condition : [],
    );
    const conditions = [
      ...(this.connectedKubelet(name) ? readiness(isReady) : silent).conditions,
      ...Object.keys(PRESSURE_TAINTS).map((type) => ({ type, status: pressed.includes(type) ? 'True' : 'False' })),
    ];
    return { ...withConditionTaints(node, pressed), status: { conditions, nodeInfo } };
  }

  private pressures(name: string): Pressure[] {
    const [kubelet, limits] = [this.kubelets.get(name), this.limits.get(name)];
    if (!kubelet?.host.isRunning(kubelet.service) || !limits) return [];
    return pressuresOf(limits, kubelet.startedAt, this.shortages.get(name));
  }

  private view(): ClusterView {
    const nodes = (this.list('nodes') as Node[]).map((node): [string, NodeView] => {
      const { name } = node.metadata;
      const kubelet = this.kubelets.get(name);
      const runsContainers = ['containerd', kubelet?.service ?? ''].some((each) => kubelet?.host.isRunning(each));
      const [maxPods, pressures] = [this.limits.get(name)?.maxPods ?? 0, this.pressures(name)];
      // The pressures have their own times, which may lie within the stretch that is being played.
      const unpressed = withConditionTaints(node, []);
      return [name, { node: unpressed, isReady: isHealthy(node as Pod), runsContainers, maxPods, pressures }];
    });
    const hasControllers = this.around.works('kube-controller-manager');
    return { nodes: new Map(nodes), hasControllers, hasScheduler: this.around.works('kube-scheduler') };
  }

  private nodeLease(name: string): Stored | undefined {
    const kubelet = this.connectedKubelet(name);
    const spec = kubelet && { renewTime: kubelet.host.date().toISOString() };
    return spec && { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name }, spec };
  }

  /** The workloads whose pods are only counted, and have no Node. */
  private addons(namespace?: string): Workload[] {
    const all = ['deployments', 'daemonsets'].flatMap((resource) => this.store.list<Workload>(resource, namespace));
    return all.filter((each) => !this.workloads.runs(each));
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
    if (this.workloads.runs(workload)) {
      return {
        wanted: workload.spec?.replicas ?? 1,
        available: this.workloads.podsOf(workload).filter(isHealthy).length,
      };
    }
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

  private slice({
    metadata: { name, namespace },
    spec,
  }: Service): Stored & { endpoints: { conditions: { ready: boolean } }[] } {
    const endpoints = (this.list('pods', namespace) as Pod[])
      .filter((pod) => spec?.selector && hasLabels(pod, spec.selector))
      .filter((pod) => !hasEnded(pod))
      .map((pod) => ({
        targetRef: { name: pod.metadata.name, uid: pod.metadata.uid },
        nodeName: pod.spec?.nodeName,
        conditions: { ready: isHealthy(pod), terminating: !isActive(pod) },
      }));
    const metadata = { name, namespace, labels: { 'kubernetes.io/service-name': name } };
    return { apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice', metadata, endpoints };
  }
}
