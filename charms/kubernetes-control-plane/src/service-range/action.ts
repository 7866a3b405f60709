import { blocked, isStop, type ActionResults, type HandlerContext, type Stop } from 'charmkit';
import { withTitle, must, type Cluster } from '../../../shared/kubernetes/addons/cluster.js';
import { saveBackup } from '../../../shared/kubernetes/backups.js';
import { firstClash, podAddresses } from '../../../shared/kubernetes/service-range/networks.js';
import { SERVICE_CIDR_MINOR } from '../../../shared/kubernetes/service-range/ranges.js';
import * as readdress from '../../../shared/kubernetes/service-range/readdress.js';
import * as rules from '../../../shared/kubernetes/service-range/services.js';
import * as stages from '../../../shared/kubernetes/service-range/stages.js';
import { isUpgrading } from '../../../shared/kube-node/upgrade/settings.js';
import type { ControlPlane } from '../declaration.js';
import type { Facts } from '../facts.js';
import { adminCluster } from '../identity.js';
import { listed } from '../listed.js';
import type { Settings } from '../settings.js';
import { possibleRanges, refuseMove } from './settings.js';

type ActionContext = HandlerContext<ControlPlane, Facts, Settings>;
type Outcome = ActionResults | Stop;

function describe(service: rules.Service, to: readonly string[]): string {
  const line = `${rules.titleOf(service)} ${rules.addressesOf(service).join()}`;
  const address = rules.wantedAddress(service, to);
  if (address) return `${line} -> ${address}`;
  return service.spec.type === 'LoadBalancer' ? `${line} (its external address may change too)` : line;
}

async function afterMove(cluster: Cluster, { dns }: Settings, release: boolean): Promise<Outcome> {
  const moved = (await readdress.listServices(cluster)).filter((service) => rules.formerAddresses(service).length > 0);
  if (moved.length === 0) return { result: 'nothing to do: service-cidr asks for no move' };
  const services = await readdress.withSoundDates(cluster, moved);
  const addresses = services.flatMap(rules.formerAddresses).join(', ');
  const pods = (await readdress.podsFromBefore(cluster, services)).map(
    ({ metadata }) => `${metadata.namespace}/${metadata.name}`,
  );
  if (!release) {
    const result = `the move is done; once the pods from before it are replaced, free ${addresses} with release=true`;
    return { result, 'pods-from-before': listed(pods) };
  }
  if (services.some((service) => rules.formerAddresses(service).includes(dns.address ?? ''))) {
    return blocked(`kubelets still give pods ${dns.address} as their DNS server; wait until that has changed`);
  }
  if (pods.length > 0) {
    return blocked(`${pods.length} pod(s) may still use ${addresses}, such as ${pods[0]}; replace them first`);
  }
  await readdress.releaseFormerAddresses(cluster, services);
  return { result: `released ${addresses}` };
}

async function move(
  context: ActionContext,
  cluster: Cluster,
  state: stages.RangeState,
  change: Omit<stages.Change, 'stage'>,
  confirm: boolean,
): Promise<Outcome> {
  const { to, minor } = change;
  const from = state.ranges;
  const services = await readdress.listServices(cluster);
  const fresh = to.filter((range) => !from.includes(range));
  const problem =
    firstClash(fresh, must(await podAddresses(cluster.api), 'list the pods')) ?? rules.misfit(services, { from, to });
  if (problem) return blocked(`${problem}; set other ranges in service-cidr`);
  const affected = rules.affectedServices(services, { from, to });
  await readdress.rehearse(cluster, affected, { from, to, resolver: context.settings?.dns.address });

  const movesDns = affected.some((service) => rules.titleOf(service) === rules.DNS_SERVICE_TITLE);
  const afterwards = movesDns ? ['restart the kubelets with the new DNS address'] : [];
  const overview = {
    from: from.join(),
    to: to.join(),
    steps: stages.itineraryOf(state, change).listing(...afterwards),
    services: listed(affected.map((service) => describe(service, to))),
  };
  if (!confirm) return { ...overview, result: 'nothing has changed; run it again with confirm=true to move' };

  const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: services }, null, 2);
  const backup = saveBackup(context.machine, 'services', 'json', list);
  if (isStop(backup)) return backup;
  context.setAppState({ serviceRange: stages.beginChange(state, to, minor) });
  return {
    ...overview,
    backup: `${context.unit.name}:${backup}`,
    result: 'the move has begun; follow it in juju status',
  };
}

export async function migrateServiceCidr(
  context: ActionContext,
  { confirm, release }: { confirm: boolean; release: boolean },
): Promise<Outcome> {
  const { unit, appState, facts, settings, agreed } = context;
  const state = appState.serviceRange;
  if (!unit.leader) return blocked(`run it on the leader: juju run ${unit.application}/leader migrate-service-cidr`);
  if (!state || !settings || !agreed || !facts.identity)
    return blocked('the cluster is not set up yet; see juju status');
  if (state.change) {
    const progress = stages.progressOf(state, state.change);
    const { wanted } = facts.serviceRange;
    const confirmsAnother = confirm && (isStop(wanted) || !stages.sameRanges(wanted, state.change.to));
    if (confirmsAnother) return blocked(`${progress}; wait for it to end, and then confirm the next move`);
    return release ? blocked(`${progress}; wait for it to end`) : { result: progress };
  }
  if (isUpgrading(facts, agreed)) return blocked('an upgrade is under way; wait for it to end');
  const { minor } = settings.channel;
  const to = possibleRanges(facts, state.ranges, minor);
  if (isStop(to)) return to;
  const moves = !stages.isGrowth(state.ranges, to);
  if (moves && minor < SERVICE_CIDR_MINOR) return refuseMove(facts, state.ranges, to, minor, unit.application);
  if (moves && release) return blocked('release=true is for after a move, and service-cidr asks for a new one');

  const cluster = adminCluster(context.machine, facts.identity);
  return withTitle('nothing was changed', () =>
    moves ? move(context, cluster, state, { to, minor }, confirm) : afterMove(cluster, settings, release),
  );
}
