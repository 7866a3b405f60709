// The pods of the users' Deployments: their ReplicaSets, the scheduler, each kubelet and the Node controllers.
// They are played up to the present whenever somebody looks, so a long quiet time costs nothing.
import { digest } from 'charmkit';
import type { Taint } from '../../shared/kubernetes/node-marks.js';
import { checkBudgets } from './budgets.js';
import { hasEnded, isActive, isHealthy, tolerates, type Deployment, type PlacedSpec, type Pod } from './pod.js';
import type { Pressure } from './pressure.js';
import { ApiError, hasLabels, type ObjectStore, type Stored } from './store.js';

const TICK_MS = 1000;
const START_MS = 3000;
const STOP_MS = 2000;
/** `--node-monitor-grace-period`: then the pods of a Node that is not Ready are marked as not ready. */
const NODE_GRACE_MS = 50_000;
/** Every pod tolerates a Node that is not Ready for this long, and is then deleted. */
const TOLERATION_MS = 300_000;
/** The pod garbage collector's quarantine for the pods of a Node that was deleted. */
const ORPHAN_MS = 40_000;
const REVISION = 'pod-template-hash';

export interface NodeView {
  node: Stored<{ taints?: Taint[]; unschedulable?: boolean }>;
  /** Its kubelet reaches the API server, and has a runtime and a network. */
  isReady: boolean;
  /** Containers outlive a restart of the kubelet or of containerd, but not the machine. */
  runsContainers: boolean;
  maxPods: number;
  pressures: Pressure[];
}

export interface ClusterView {
  nodes: Map<string, NodeView>;
  hasControllers: boolean;
  hasScheduler: boolean;
}

export interface DeployOptions {
  replicas: number;
  /** Adds a PodDisruptionBudget. */
  minAvailable?: number;
  spec?: PlacedSpec & Record<string, unknown>;
}

const ownerOf = ({ metadata }: Pod): string | undefined => metadata.ownerReferences?.[0]?.uid;
const keyOf = (name: string, namespace = 'default'): string => `${namespace}/${name}`;

/** Runs the Deployments outside `kube-system`. A pod that a test stores directly keeps the status that it is given. */
export class SimulatedWorkloads {
  /** While one of these holds for a running pod, it fails its readiness probe. */
  readonly failures = new Set<(pod: Pod) => boolean>();
  private readonly lows = new Map<string, number>();
  /** When each pod, or each Node, came into the state that it is in. */
  private readonly began = new Map<string, { state: string; at: number }>();
  private time: number;
  private nextEvent = Infinity;
  private playedRevision = -1;
  private podsMade = 0;

  constructor(
    private readonly store: ObjectStore,
    private readonly now: () => number,
    private readonly look: () => ClusterView,
  ) {
    this.time = now();
  }

  /** Stores a Deployment in `default`, whose pods have the label `app=NAME`. */
  deploy(name: string, { replicas, minAvailable, spec }: DeployOptions): void {
    this.catchUp();
    const metadata = { name, namespace: 'default' };
    const selector = { matchLabels: { app: name } };
    const template = { metadata: { labels: { app: name } }, spec: { containers: [{ name, image: name }], ...spec } };
    this.store.put({ apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec: { replicas, selector, template } });
    if (minAvailable === undefined) return;
    const budget = { selector, minAvailable };
    this.store.put({ apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata, spec: budget });
  }

  /** The Node of each pod that really serves now, whatever the API server has heard. */
  serving(name: string, namespace = 'default'): string[] {
    this.catchUp();
    const deployment = this.store.get<Deployment>('deployments', name, namespace);
    return deployment ? this.servingNodes(deployment, this.look()) : [];
  }

  /** The fewest pods that have served at any moment since `resetLows`. */
  fewestServing(name: string, namespace = 'default'): number {
    return Math.min(this.serving(name, namespace).length, this.lows.get(keyOf(name, namespace)) ?? Infinity);
  }

  resetLows(): void {
    this.catchUp();
    this.lows.clear();
  }

  runs({ kind, metadata }: Stored): boolean {
    return kind === 'Deployment' && metadata.namespace !== 'kube-system';
  }

  podsOf({ metadata }: Stored): Pod[] {
    return this.store.list<Pod>('pods', metadata.namespace).filter((pod) => ownerOf(pod) === metadata.uid);
  }

  evict(name: string, namespace?: string): object {
    const pod = this.store.get<Pod>('pods', name, namespace);
    if (!pod) throw new ApiError(404, 'NotFound', `pods "${name}" not found`);
    checkBudgets(this.store, pod, (pods) => this.replicasOf(pods));
    if (pod.metadata.labels?.[REVISION]) this.terminate(pod);
    else this.store.delete('pods', name, namespace);
    return {};
  }

  /** Takes the machines to have been as they are now since the last call, so call it before changing one. */
  catchUp(): void {
    const now = this.now();
    if (now - this.time < TICK_MS && now >= this.time && this.store.revision === this.playedRevision) return;
    const hasWork = this.deployments().length > 0 || this.pods().length > 0;
    const cluster = hasWork ? this.look() : undefined;
    this.time = Math.min(this.time, now);
    while (cluster) {
      const { revision } = this.store;
      this.nextEvent = Infinity;
      this.play(cluster);
      if (this.time === now) break;
      this.time = Math.min(now, this.store.revision === revision ? this.nextEvent : this.time + TICK_MS);
    }
    this.time = now;
    this.playedRevision = this.store.revision;
  }

  private deployments(): Deployment[] {
    return this.store.list<Deployment>('deployments').filter((each) => this.runs(each));
  }

  private pods(): Pod[] {
    return this.store.list<Pod>('pods').filter(({ metadata }) => metadata.labels?.[REVISION]);
  }

  private replicasOf(pods: Pod[]): number {
    const owners = this.deployments().filter(({ metadata }) => pods.some((pod) => ownerOf(pod) === metadata.uid));
    return owners.length > 0 ? owners.reduce((sum, { spec }) => sum + (spec?.replicas ?? 1), 0) : pods.length;
  }

  private servingNodes(deployment: Deployment, { nodes }: ClusterView): string[] {
    const running = this.podsOf(deployment).filter(
      (pod) => isActive(pod) && pod.status?.phase === 'Running' && !this.isFailing(pod),
    );
    return running.flatMap(({ spec: { nodeName = '' } = {} }) => (nodes.get(nodeName)?.runsContainers ? nodeName : []));
  }

  private isFailing(pod: Pod): boolean {
    return [...this.failures].some((fails) => fails(pod));
  }

  private isDue(time: number): boolean {
    if (time > this.time) this.nextEvent = Math.min(this.nextEvent, time);
    return time <= this.time;
  }

  /** Notes the state of a pod or a Node, and gives the time since which it has had it. */
  private since(key: string, state: string): number {
    const known = this.began.get(key);
    if (known?.state === state) return known.at;
    this.began.set(key, { state, at: this.time });
    return this.time;
  }

  private play(cluster: ClusterView): void {
    if (cluster.hasControllers) this.replicate();
    if (cluster.hasScheduler) for (const pod of this.pods()) this.schedule(pod, cluster);
    for (const name of new Set(this.pods().flatMap(({ spec }) => spec?.nodeName ?? []))) {
      const view = cluster.nodes.get(name);
      const pods = this.pods().filter(({ spec }) => spec?.nodeName === name);
      const trouble = view ? 'not ready' : 'deleted';
      const since = this.since(name, view?.isReady || !cluster.hasControllers ? 'no trouble seen' : trouble);
      if (view?.isReady) this.runKubelet(view, pods);
      else if (cluster.hasControllers) for (const pod of pods) this.giveUpOn(pod, trouble, since);
    }
    for (const deployment of this.deployments()) {
      const key = keyOf(deployment.metadata.name, deployment.metadata.namespace);
      this.lows.set(key, Math.min(this.lows.get(key) ?? Infinity, this.servingNodes(deployment, cluster).length));
    }
  }

  /** A roll makes the new pods first, and deletes an old one for each that becomes ready. */
  private replicate(): void {
    const deployments = this.deployments();
    for (const pod of this.pods()) {
      if (!deployments.some(({ metadata }) => metadata.uid === ownerOf(pod))) this.terminate(pod);
    }
    for (const deployment of deployments) {
      const { replicas = 1, template } = deployment.spec ?? {};
      const revision = digest(template).slice(0, 8);
      const active = this.podsOf(deployment).filter(isActive);
      const current = active.filter(({ metadata }) => metadata.labels?.[REVISION] === revision);
      const old = active.filter((pod) => !current.includes(pod));
      for (let count = current.length; count < replicas; count++) this.makePod(deployment, revision);
      const stillNeeded = Math.max(0, replicas - current.filter(isHealthy).length);
      for (const pod of [...current.slice(replicas), ...old.slice(stillNeeded)]) this.terminate(pod);
    }
  }

  private makePod({ metadata: { name, namespace, uid = '' }, spec }: Deployment, revision: string): void {
    const labels = { ...spec?.template.metadata.labels, [REVISION]: revision };
    const ownerReferences = [{ kind: 'ReplicaSet', name: `${name}-${revision}`, uid, controller: true }];
    const metadata = { name: `${name}-${++this.podsMade}`, namespace, labels, ownerReferences };
    this.store.put({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata,
      spec: spec?.template.spec,
      status: { phase: 'Pending' },
    });
  }

  /** Of the Nodes that fit, it takes the one with the fewest of the pod's siblings. */
  private schedule(pod: Pod, { nodes }: ClusterView): void {
    if (pod.spec?.nodeName || !isActive(pod)) return;
    const placed = this.pods().filter((each) => !hasEnded(each));
    const fitting = [...nodes].flatMap(([name, view]) => {
      const here = placed.filter(({ spec }) => spec?.nodeName === name);
      const isBarred = view.node.spec?.taints?.some(
        (taint) => taint.effect !== 'PreferNoSchedule' && !tolerates(pod, taint),
      );
      const isPressed = view.pressures.some(({ reportedAt }) => this.isDue(reportedAt));
      const matches = hasLabels(view.node, pod.spec?.nodeSelector ?? {});
      if (!view.isReady || isBarred || isPressed || !matches || here.length >= view.maxPods) return [];
      return { name, siblings: here.filter((each) => ownerOf(each) === ownerOf(pod)).length, all: here.length };
    });
    const [best] = fitting.sort((a, b) => a.siblings - b.siblings || a.all - b.all);
    if (best) this.store.put({ ...pod, spec: { ...pod.spec, nodeName: best.name } });
  }

  /** Every pod counts as BestEffort, so any pressure evicts them all, one at a time. */
  private runKubelet({ node, maxPods, pressures }: NodeView, pods: Pod[]): void {
    const active = pods.filter(isActive);
    const pressure = pressures.find(({ evictsAt }) => this.isDue(evictsAt));
    const expelling = node.spec?.taints?.filter(({ effect }) => effect === 'NoExecute') ?? [];
    for (const pod of pods) {
      const { uid = '', deletionTimestamp } = pod.metadata;
      const since = this.since(uid, deletionTimestamp ? 'stopping' : 'bound');
      if (deletionTimestamp) {
        if (this.isDue(since + STOP_MS)) this.remove(pod);
      } else if (hasEnded(pod)) continue;
      else if (expelling.some((taint) => !tolerates(pod, taint))) this.terminate(pod);
      else if (active.indexOf(pod) >= maxPods) this.fail(pod, 'OutOfpods', "Node didn't have enough resource: pods");
      else if (pressure && pod === active[0]) this.fail(pod, 'Evicted', `The node had ${pressure.condition}.`);
      else if (this.isDue(since + START_MS)) this.setReady(pod, !this.isFailing(pod));
    }
  }

  /** A pod that is deleted stays in the API until its kubelet confirms that, or its Node is deleted. */
  private giveUpOn(pod: Pod, trouble: 'deleted' | 'not ready', since: number): void {
    if (trouble === 'deleted') {
      if (this.isDue(since + ORPHAN_MS)) this.remove(pod);
    } else if (isHealthy(pod) && this.isDue(since + NODE_GRACE_MS)) this.setReady(pod, false);
    else if (isActive(pod) && this.isDue(since + NODE_GRACE_MS + TOLERATION_MS)) this.terminate(pod);
  }

  private setReady(pod: Pod, isReady: boolean): void {
    if (pod.status?.phase === 'Running' && isHealthy(pod) === isReady) return;
    const conditions = [{ type: 'Ready', status: isReady ? 'True' : 'False' }];
    this.store.put({ ...pod, status: { phase: 'Running', conditions } });
  }

  private fail(pod: Pod, reason: string, message: string): void {
    const conditions = [{ type: 'Ready', status: 'False' }];
    this.store.put({ ...pod, status: { phase: 'Failed', reason, message, conditions } });
  }

  private terminate(pod: Pod): void {
    if (!pod.spec?.nodeName || hasEnded(pod)) return this.remove(pod);
    if (pod.metadata.deletionTimestamp) return;
    const deletionTimestamp = new Date(this.time + STOP_MS).toISOString();
    this.store.put({ ...pod, metadata: { ...pod.metadata, deletionTimestamp } });
  }

  private remove({ metadata: { name, namespace, uid = '' } }: Pod): void {
    this.store.delete('pods', name, namespace);
    this.began.delete(uid);
  }
}
