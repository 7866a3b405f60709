import { blocked, isStop, type ActionResults, type EffectContext } from 'charmkit';
import type { HandlerContext, MachineReader, PlanInput, SettingsInput, Stop } from 'charmkit';
import { KubernetesApi } from '../../kubernetes/api.js';
import { programCheck } from '../../kubernetes/config/trial.js';
import { NODES } from '../../kubernetes/nodes.js';
import { PATHS } from '../../kubernetes/paths.js';
import { connectionFrom } from '../../kubernetes/upgrade/node-access.js';
import type { Versioned, Versions } from '../../kubernetes/upgrade/skew.js';
import { fetchTrials, removeTrials, trialBinary, trialVersion } from '../../kubernetes/upgrade/trial.js';
import { minorOf, type Channel } from '../../kubernetes/version.js';
import type { Part } from '../parts.js';
import type { NodeFacts, NodeSettings } from '../settings.js';
import type { Approval, Upgradable } from './declaration.js';
import { componentsOf } from './plan.js';

/** What differs between the two charms. */
export interface Upgrader<D, Facts, Settings> {
  settings(input: SettingsInput<D, Facts>, previous: Settings): Settings | Stop;
  plan(input: PlanInput<D, Facts, Settings>): Part<D>;
  apiServers: readonly string[];
  skew(to: number, versions: Versions): string | undefined;
}

export interface UpgradeParams {
  'dry-run': boolean;
  cancel: boolean;
  drain?: boolean;
}

type Approving = Pick<EffectContext<Upgradable>, 'appState' | 'setAppState'>;
type RunningVersions = Versions & { own: Versioned[] };

const plain = (version: string): string => /\d+\.\d+\.\d+/.exec(version)?.[0] ?? version;

/** Asks the programs themselves, so it is right for units of the Python charms too. */
async function readVersions(
  machine: MachineReader,
  servers: readonly string[],
  application: string,
): Promise<RunningVersions | Stop> {
  const connection = connectionFrom(machine, PATHS.proxyKubeconfig);
  if (!connection || servers.length === 0) return blocked('this unit is not part of a cluster yet; see juju status');
  const apiServers: Versioned[] = [];
  for (const server of servers) {
    const api = new KubernetesApi(machine, { ...connection, server });
    const ready = await api.call('GET', '/readyz');
    const answer = ready.ok ? await api.call<{ gitVersion: string }>('GET', '/version') : ready;
    if (!answer.ok) return blocked(`the API server at ${server} is not ready (${answer.reason}); repair it first`);
    apiServers.push({ name: server, version: plain(answer.value.gitVersion) });
  }
  type Body = { status?: { nodeInfo?: { kubeletVersion?: string } } };
  const nodes = await new KubernetesApi(machine, connection).list<Body>(NODES);
  if (!nodes.ok) return blocked(`cannot list the Nodes: ${nodes.message}`);
  const kubelets = nodes.value.flatMap(({ metadata: { name, labels }, status }) => {
    const version = status?.nodeInfo?.kubeletVersion;
    return version ? { name, version: plain(version), isOwn: labels?.['juju-application'] === application } : [];
  });
  return { apiServers, kubelets, own: kubelets.filter(({ isOwn }) => isOwn) };
}

/** Gives the release that the channel has now, if it takes every flag of the plan. */
async function tryRelease<D>(
  { machine }: Pick<HandlerContext<D, unknown, unknown>, 'machine'>,
  plan: Part<D>,
  { name }: Channel,
): Promise<string | Stop> {
  if (plan.waiting?.length) return blocked(`this unit is ${plan.waiting[0]}; try again when it has settled`);
  removeTrials(machine);
  const stop = await fetchTrials(machine, componentsOf(plan), name);
  if (stop) return stop;
  for (const { component, flags, config } of plan.components ?? []) {
    const refusal = await programCheck(component, flags, config, trialBinary(component, name))(machine);
    if (refusal !== undefined) return blocked(refusal);
  }
  return (await trialVersion(machine, 'kubelet', name)) ?? blocked(`the kubelet from ${name} does not run`);
}

/** A unit whose Node is missing, or has no labels yet, may run anything. */
function confirmCurrent(
  { goalState }: Pick<EffectContext<unknown>, 'goalState'>,
  nodes: number,
  release: string,
): ActionResults | Stop {
  const units = Object.values(goalState().units).filter(({ status }) => status !== 'dying').length;
  if (nodes >= units) return { result: `nothing to do: every unit runs ${release}` };
  return blocked(
    `only ${nodes} of ${units} units have a Node, so the others' release is unknown; try again when they are active`,
  );
}

/** Withdraws a patch release. That needs an action, since no option names the patch release. */
function cancel({ appState, setAppState }: Approving, dryRun: boolean): ActionResults | Stop {
  const { upgrade: approval } = appState;
  if (approval?.patchRelease === undefined || approval.patchRelease === approval.replaces) {
    return blocked('there is no patch release to withdraw; to withdraw a minor version, set channel back');
  }
  if (dryRun) return { result: `${approval.patchRelease} would be withdrawn` };
  setAppState({ upgrade: { ...approval, patchRelease: approval.replaces } });
  return { result: `${approval.patchRelease} is withdrawn; the units that have it go back` };
}

/** Checks, records the approval and returns. The rollout that follows is like any other. */
export async function upgrade<D, Facts extends NodeFacts, Settings extends NodeSettings>(
  context: HandlerContext<D, Facts, Settings> & Approving,
  upgrader: Upgrader<D, Facts, Settings>,
  params: UpgradeParams,
): Promise<ActionResults | Stop> {
  const { 'dry-run': dryRun, drain = false } = params;
  const { unit, machine, settings: applied } = context;
  const { wanted } = context.facts.upgrade;
  if (!unit.leader) return blocked(`one run upgrades every unit: juju run ${unit.application}/leader upgrade`);
  if (params.cancel) return cancel(context, dryRun);
  if (isStop(wanted)) return wanted;
  if (!applied) return blocked('this unit is not set up yet; see juju status');
  const refusal = ({ message }: Stop): Stop => blocked(`cannot upgrade to ${wanted.name}: ${message}`);

  const versions = await readVersions(machine, upgrader.apiServers, unit.application);
  if (isStop(versions)) return refusal(versions);
  const skew = upgrader.skew(wanted.minor, versions);
  if (skew) return refusal(blocked(skew));

  const approval: Approval = { minor: wanted.minor, drain };
  const facts = { ...context.facts, upgrade: { ...context.facts.upgrade, approval } };
  const settings = upgrader.settings({ ...context, facts }, applied);
  if (isStop(settings)) return refusal(settings);
  const plan = upgrader.plan({ ...context, facts, settings, applied, agreed: applied });
  const release = await tryRelease(context, plan, wanted);
  if (isStop(release)) return refusal(release);

  const running = [...new Set(versions.own.map(({ version }) => version))].sort();
  const sameMinor = applied.channel.minor === wanted.minor && running.every((each) => minorOf(each) === wanted.minor);
  const isCurrent = sameMinor && running.every((each) => each === release);
  if (isCurrent || dryRun) removeTrials(machine);
  if (isCurrent) return confirmCurrent(context, versions.own.length, release);
  const overview = { from: running.join(', '), to: release };
  if (dryRun) return { ...overview, result: 'the checks have passed, and nothing has changed' };

  // The leader may have this release already, if the action is run again during its rollout.
  const earlier = context.facts.upgrade.approval;
  const replaces = earlier?.patchRelease === release ? earlier.replaces : applied.patchRelease;
  const patch = sameMinor && { patchRelease: release, replaces };
  context.setAppState({ upgrade: { ...approval, ...patch } });
  return { ...overview, result: 'the upgrade has begun; follow it in juju status' };
}
