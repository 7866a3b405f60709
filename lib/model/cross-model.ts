import { createHash } from 'node:crypto';
import { presentVersion, tellMembers } from './membership.js';
import { addRelation, checkPair, type Pair, type Side } from './relations.js';
import { dropRelationIfDone, removeRelation } from './removal.js';
import type { Application, Proxy, Relation, RelationEnd } from './state.js';
import { ModelError, type Endpoint } from './types.js';
import type { World } from './world.js';

/** An application that stands for one of another model. It is not yet in any model. */
export function proxyApplication(name: string, proxy: Proxy, endpoints: readonly Endpoint[]): Application {
  const byName = new Map(endpoints.map((endpoint) => [endpoint.name, endpoint]));
  const files = { endpoints: byName, extraBindings: [], options: new Map(), actions: new Map() };
  return {
    ...{ name, proxy, life: 'alive', base: '', constraints: '', trust: false, version: '', skipsPeerHooks: false },
    charm: { name, revision: 0, ref: '', subordinate: false, ...files },
    settings: new Map(),
    configHash: '',
    leaderSettings: { data: new Map(), version: 0 },
    units: new Set(),
    relations: new Set(),
  };
}

/**
 * The offering model never learns a consumer's name. It calls it `remote-` and a token.
 * https://github.com/juju/juju/blob/v3.6-rc1/apiserver/facades/controller/crossmodelrelations/crossmodelrelations.go
 */
function consumerProxy(world: World, far: World, { application, endpoint }: Side, offer: Proxy): Application {
  const model = world.state.settings.uuid;
  const token = createHash('sha256').update(`${model} ${application.name} ${offer.url}`).digest('hex').slice(0, 32);
  const name = `remote-${token}`;
  const proxy: Proxy = { ...offer, of: 'consumer', model, application: application.name };
  return far.state.applications.get(name) ?? proxyApplication(name, proxy, [endpoint]);
}

/** Relates the pair. If one side is an offer, the offering model gets a relation too. */
export function relatePair(world: World, pair: Pair): number {
  const saas = pair.find(({ application }) => application.proxy);
  const offer = saas?.application.proxy;
  if (!offer) return addRelation(world, pair).id;
  const far = world.models.get(offer.model);
  const offered = far?.state.applications.get(offer.application);
  if (offer.of !== 'offer' || !far || !offered?.offers?.has(offer.offer)) {
    throw new ModelError(`application offer "${offer.url}" not found`);
  }
  const farPair = pair.map((side) => ({
    application: side === saas ? offered : consumerProxy(world, far, side, offer),
    endpoint: side.endpoint,
  })) as Pair;
  checkPair(far, farPair);
  for (const { application } of farPair) far.state.applications.set(application.name, application);
  const [here, there] = [addRelation(world, pair), addRelation(far, farPair)];
  here.twin = { model: offer.model, id: there.id };
  there.twin = { model: world.state.settings.uuid, id: here.id };
  return here.id;
}

/** Copies one side's units and bags to the proxy that stands for it in the other model. */
function copySide(world: World, from: RelationEnd, far: World, twin: Relation, to: RelationEnd): void {
  const listeners = twin.ends.find((end) => end !== to)?.inScope ?? [];
  if (to.bag.version !== from.bag.version) {
    to.bag = { ...from.bag };
    far.wake(listeners);
  }
  for (const [unit, bag] of from.unitBags) {
    const name = unit.replace(from.application, to.application);
    // A dying relation lasts until the units of both models have left it.
    const present = twin.life === 'dying' ? from.inScope.has(unit) : presentVersion(world, from, unit) !== undefined;
    if (present === to.inScope.has(name) && to.unitBags.get(name)?.version === bag.version) continue;
    to.unitBags.set(name, { ...bag });
    if (present) to.inScope.add(name);
    else to.inScope.delete(name);
    tellMembers(far, twin, name, listeners);
  }
}

function relayRelation(world: World, relation: Relation): void {
  const far = world.models.get(relation.twin?.model ?? '');
  const twin = far?.state.relations.get(relation.twin?.id ?? -1);
  if (!far || !twin) return;
  if (relation.life === 'dying' && twin.life === 'alive') removeRelation(far, twin, false);
  for (const [index, from] of relation.ends.entries()) {
    const to = twin.ends[index];
    const proxy = to && far.state.applications.get(to.application)?.proxy;
    if (to && proxy && !proxy.deleted) copySide(world, from, far, twin, to);
  }
  dropRelationIfDone(far, twin);
  far.notify({ kind: 'relayed' });
}

/** Tells each model what has changed on the other side of its cross-model relations. */
export function relay(start: World): void {
  for (const world of start.models.values()) {
    for (const relation of world.unrelayed) {
      world.unrelayed.delete(relation);
      relayRelation(world, relation);
      return relay(start);
    }
  }
}
