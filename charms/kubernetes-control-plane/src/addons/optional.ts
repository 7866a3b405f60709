// metrics-server and the Azure Disk driver: the add-ons that a cluster may do without, or get from someone else.
import { digest, type Stop } from 'charmkit';
import { converge } from '../../../shared/kubernetes/addons/addon.js';
import * as disks from '../../../shared/kubernetes/addons/azure-disk.js';
import { withTitle, type Cluster } from '../../../shared/kubernetes/addons/cluster.js';
import * as metrics from '../../../shared/kubernetes/addons/metrics-server.js';
import { isTaken, release } from '../../../shared/kubernetes/addons/ownership.js';
import type { ObjectRef } from '../../../shared/kubernetes/api.js';
import { cloudOf } from '../../../shared/kube-node/azure.js';
import type { IdleOption } from '../../../shared/kube-node/options/idle.js';
import { adminCluster, type ClusterIdentity } from '../identity.js';
import { peersOf } from '../peers.js';
import { RECHECK_SECONDS } from '../steps.js';
import type { ControlPlanePart, ControlPlaneStep, Input } from '../types.js';
import { CONTROLLERS } from './cloud.js';

/** azure-cloud-provider brings a disk driver of its own, and no hook tells when it has applied that. */
const HAND_OVER_RECHECK_SECONDS = 60;

interface OptionalAddon {
  name: string;
  /** The objects by which another owner is recognised. */
  signs: readonly ObjectRef[];
  /** Installs it or removes it. */
  work(cluster: Cluster): Promise<Stop | undefined>;
}

/** A step's `run`. It notes whether the add-on has another owner, for the status. */
function unlessTaken(identity: ClusterIdentity, { name, signs, work }: OptionalAddon): ControlPlaneStep['run'] {
  return (context) =>
    withTitle(name, async () => {
      const cluster = adminCluster(context.machine, identity);
      const taken = await isTaken(cluster, signs);
      const names = [...(context.state.takenAddons ?? []).filter((each) => each !== name), ...(taken ? [name] : [])];
      context.setState({ takenAddons: names.length > 0 ? names.sort() : undefined });
      if (!taken) return work(cluster);
      await release(cluster, name);
      return undefined;
    });
}

/** An add-on must suit the oldest API server. */
const oldestMinor = ({ settings, agreed }: Input): number => Math.min(settings.channel.minor, agreed.channel.minor);

const isTakenNow = ({ state }: Input, name: string): boolean => state.takenAddons?.includes(name) ?? false;

/** An older cluster has `enable-metrics=true` without having asked for anything, so only a change to it counts. */
function switchSteps({ facts, appState }: Input): ControlPlaneStep[] {
  if (facts.addonOptions.metrics || appState.metricsSwitchedOff) return [];
  const run: ControlPlaneStep['run'] = async (context) => void context.setAppState({ metricsSwitchedOff: true });
  return [{ name: 'note-metrics-option', inputs: null, unshared: true, run }];
}

function metricsNotice(input: Input): string | undefined {
  const { settings, facts, appState } = input;
  const isOn = facts.addonOptions.metrics;
  if (isTakenNow(input, metrics.METRICS_SERVER)) {
    return isOn || facts.origin.inherited ? 'metrics-server is left to its owner' : undefined;
  }
  if (!isOn || settings.metricsServer || appState.metricsSwitchedOff) return undefined;
  return 'for metrics-server, set enable-metrics to false, and then to true';
}

export function metricsServerPart(input: Input, identity: ClusterIdentity, after: readonly string[]): ControlPlanePart {
  const { settings, facts, appState } = input;
  // Its pod cannot start without a network. A move of the service range deletes its Service for a moment.
  if (!facts.host.hasCni || appState.serviceRange?.change?.stage === 'services') return { steps: switchSteps(input) };
  const name = metrics.METRICS_SERVER;
  const server = settings.metricsServer && {
    minor: oldestMinor(input),
    registry: settings.imageRegistry,
    taints: settings.plane.taints,
  };
  const work: OptionalAddon['work'] = (cluster) =>
    server ? metrics.convergeMetricsServer(cluster, server) : converge(cluster, { name, objects: [] });
  const step: ControlPlaneStep = {
    name,
    inputs: [server ?? null, facts.addonOptions.metrics],
    after,
    everySeconds: server || isTakenNow(input, name) ? RECHECK_SECONDS : undefined,
    unshared: true,
    run: unlessTaken(identity, { name, signs: metrics.METRICS_SERVER_SIGNS, work }),
  };
  return { steps: [...switchSteps(input), step], message: metricsNotice(input) };
}

/** Why the driver cannot run here, though it is wanted and Azure is related. */
function diskObstacle({ settings, facts }: Input): string | undefined {
  if (!facts.host.hasCni) return 'there is no pod network';
  return settings.plane.allowPrivileged ? undefined : 'allow-privileged is false';
}

export function azureDiskPart(input: Input, identity: ClusterIdentity, after: readonly string[]): ControlPlanePart {
  const { settings, facts, unit, relations } = input;
  const cloud = cloudOf(settings, facts.azure, facts.host);
  const isWanted = settings.azureDisk && cloud?.config !== undefined;
  if (!cloud || (isWanted && diskObstacle(input))) return {};
  const name = disks.AZURE_DISK;
  const disk: disks.AzureDisk | undefined =
    cloud.config === undefined
      ? undefined
      : {
          minor: oldestMinor(input),
          config: JSON.parse(cloud.config) as Record<string, unknown>,
          proxy: facts.proxy,
          application: unit.application,
          taints: settings.plane.taints,
        };
  const remedy = disk ? 'set azure-disk=true' : 'relate Azure again';
  const work: OptionalAddon['work'] = (cluster) =>
    isWanted && disk ? disks.convergeAzureDisk(cluster, disk) : disks.removeAzureDisk(cluster, disk, remedy);
  const taken = isTakenNow(input, name);
  const successors = relations['external-cloud-provider'].map(({ id }) => id);
  const recheckSeconds = successors.length > 0 ? HAND_OVER_RECHECK_SECONDS : RECHECK_SECONDS;
  const step: ControlPlaneStep = {
    name,
    inputs: isWanted ? digest([disk, peersOf(input).length, successors]) : null,
    // From 1.30 that step tries the config first. In a hand-over it waits for the other charm, and this one must not.
    after: isWanted && successors.length === 0 ? [...after, CONTROLLERS] : after,
    everySeconds: isWanted ? recheckSeconds : undefined,
    unshared: !isWanted,
    run: unlessTaken(identity, { name, signs: disks.AZURE_DISK_SIGNS, work }),
  };
  return { steps: [step], message: isWanted && taken ? 'the Azure Disk driver is left to its owner' : undefined };
}

/** The pods that are replaced when the cloud config changes. */
export function diskDriverNames(input: Input): string[] {
  const { azure, azureDisk } = input.settings;
  const runs = azure && azureDisk && !diskObstacle(input) && !isTakenNow(input, disks.AZURE_DISK);
  return runs ? ['the pods of the Azure Disk driver'] : [];
}

export function idleAddons(input: Input): IdleOption[] {
  const { settings, facts } = input;
  const unrelated = facts.addonOptions.disk === 'true' ? 'Azure is not related' : undefined;
  const reasons = {
    'enable-metrics': settings.metricsServer && !facts.host.hasCni && 'there is no pod network',
    'azure-disk': settings.azureDisk && (settings.azure ? diskObstacle(input) : unrelated),
  };
  return Object.entries(reasons).flatMap(([option, reason]) => (reason ? { option, reason } : []));
}
