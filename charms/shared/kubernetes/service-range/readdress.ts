// Carries a move out on the Services. The cluster itself holds the progress, so any leader can go on with it.
import { waiting, type Stop } from 'charmkit';
import { birthOf, dateAfter, PODS, type Pod, type PodBody } from '../addons/objects.js';
import { must, type Cluster } from '../addons/cluster.js';
import { pathOf, refOf, type ApiResult, type KubernetesApi } from '../api.js';
import * as rules from './services.js';
import type { Move, Service, ServiceBody } from './services.js';

export async function listServices({ api }: Cluster): Promise<Service[]> {
  return must(await api.list<ServiceBody>(rules.SERVICES), 'list the Services');
}

function replace(api: KubernetesApi, service: Service, dryRun = false): Promise<ApiResult<Service>> {
  return api.call('PUT', pathOf(refOf(service)), { body: service, query: { dryRun: dryRun ? 'All' : undefined } });
}

/** Finds what an admission policy would refuse half-way, and changes nothing. */
export async function rehearse({ api, clock }: Cluster, services: readonly Service[], move: Move): Promise<void> {
  for (const service of services) {
    const title = rules.titleOf(service);
    const trials = [rules.parked(service)];
    if (rules.isWellKnown(service, move))
      trials.push(rules.answeringOn(service, rules.addressesOf(service), clock.now()));
    for (const trial of trials) {
      const result = await replace(api, trial, true);
      if (result.ok || result.reason !== 'Conflict') must(result, `change Service ${title}`);
    }
  }
}

const listPods = async ({ api }: Cluster): Promise<Pod[]> => must(await api.list<PodBody>(PODS), 'list the pods');

async function moveOne(cluster: Cluster, service: Service, move: Move): Promise<void> {
  const { api, clock } = cluster;
  const pods = rules.isWellKnown(service, move) ? await listPods(cluster) : [];
  const title = rules.titleOf(service);
  let current = rules.isParked(service)
    ? service
    : must(await replace(api, rules.parked(service)), `take the address from Service ${title}`);
  let address = rules.wantedAddress(service, move.to);
  // The Service is down until this succeeds, so what can be put right at once does not wait for another hook.
  for (let tries = 1; ; tries++) {
    const result = await replace(api, rules.restored(current, move, address, dateAfter(pods, clock.now())));
    if (result.ok || tries === 4) return void must(result, `give Service ${title} its new address`);
    if (result.reason === 'Invalid' && title !== rules.API_SERVICE) address = undefined;
    current = must(await api.get<ServiceBody>(refOf(service)), `read Service ${title}`) ?? current;
    if (!rules.isParked(current)) return;
  }
}

/** Gives a `Stop` while any Service is left. */
export async function readdress(cluster: Cluster, move: Move, secondsLeft: () => number): Promise<Stop | undefined> {
  const remaining = async (): Promise<Service[]> => rules.affectedServices(await listServices(cluster), move);
  for (const service of await remaining()) {
    if (secondsLeft() === 0 && !rules.isParked(service)) break;
    await moveOne(cluster, service, move);
  }
  const { length } = await remaining();
  return length > 0 ? waiting(`Services left to move: ${length}`, 1) : undefined;
}

/** A clock that ran ahead dates a move in the future, and no pod would ever be from after it. It is dated anew. */
export async function withSoundDates(cluster: Cluster, services: readonly Service[]): Promise<Service[]> {
  const now = dateAfter(await listPods(cluster), cluster.clock.now());
  const sound: Service[] = [];
  for (const service of services) {
    const dated = rules.answeringOn(service, rules.formerAddresses(service), now);
    const change = `change Service ${rules.titleOf(service)}`;
    sound.push(rules.movedAt(service) > now ? must(await replace(cluster.api, dated), change) : service);
  }
  return sound;
}

/** The pods that were given an address which one of these Services has since left. */
export async function podsFromBefore(cluster: Cluster, services: readonly Service[]): Promise<Pod[]> {
  const moved = Math.max(...services.map(rules.movedAt));
  const hasEnded = ({ status }: Pod): boolean => ['Succeeded', 'Failed'].includes(status?.phase ?? '');
  return (await listPods(cluster)).filter((pod) => !hasEnded(pod) && birthOf(pod) <= moved);
}

export async function releaseFormerAddresses({ api, clock }: Cluster, services: readonly Service[]): Promise<void> {
  for (const service of services) {
    must(await replace(api, rules.answeringOn(service, [], clock.now())), `change Service ${rules.titleOf(service)}`);
  }
}
