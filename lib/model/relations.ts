import { JUJU_INFO } from './charm-files.js';
import type { Application, Relation, RelationEnd } from './state.js';
import { ModelError, type Endpoint } from './types.js';
import type { World } from './world.js';

export interface Side {
  application: Application;
  endpoint: Endpoint;
}

/** The requirer, then the provider. */
export type Pair = [Side, Side];

function keyOf(sides: readonly Side[]): string {
  return sides.map(({ application, endpoint }) => `${application.name}:${endpoint.name}`).join(' ');
}

function sidesNamed(world: World, spec: string): Side[] {
  const [name = '', wanted] = spec.split(':');
  const application = world.party(name);
  const endpoints = [...application.charm.endpoints.values(), ...(application.proxy ? [] : [JUJU_INFO])].filter(
    (endpoint) => wanted === undefined || endpoint.name === wanted,
  );
  if (endpoints.length === 0) throw new ModelError(`application "${name}" has no "${wanted}" relation`);
  return endpoints.map((endpoint) => ({ application, endpoint }));
}

function inContainer(sides: readonly Side[]): boolean {
  return sides.some(({ endpoint }) => endpoint.scope === 'container');
}

function possiblePairs(world: World, a: string, b: string): Pair[] {
  const others = sidesNamed(world, b);
  return sidesNamed(world, a)
    .flatMap((one) => others.map((other): Pair => (one.endpoint.role === 'requirer' ? [one, other] : [other, one])))
    .filter(([requirer, provider]) => requirer.application !== provider.application)
    .filter(([requirer, provider]) => requirer.endpoint.role === 'requirer' && provider.endpoint.role === 'provider')
    .filter(([requirer, provider]) => requirer.endpoint.interface === provider.endpoint.interface)
    .filter((pair) => !inContainer(pair) || pair.some(({ application }) => application.charm.subordinate));
}

function onlyPair(pairs: Pair[], a: string, b: string): Pair | undefined {
  const explicit = pairs.filter(([, provider]) => provider.endpoint !== JUJU_INFO);
  const best = explicit.length > 0 ? explicit : pairs;
  if (best.length <= 1) return best[0];
  const keys = best.map((pair) => `"${keyOf(pair)}"`).sort();
  throw new ModelError(`ambiguous relation: "${a} ${b}" could refer to ${keys.join('; ')}`);
}

function existing(world: World, pair: Pair): Relation | undefined {
  return world.relationsOf(pair[0].application).find(({ key }) => key === keyOf(pair));
}

export function findRelation(world: World, a: string, b: string): Relation | undefined {
  const related = possiblePairs(world, a, b).filter((pair) => existing(world, pair));
  const pair = onlyPair(related, a, b);
  return pair && existing(world, pair);
}

function refusal(world: World, pair: Pair): string | undefined {
  const relation = existing(world, pair);
  if (relation?.life === 'dying') return `relation ${relation.key} is dying, but not yet removed (already exists)`;
  if (relation) return `relation ${relation.key} (already exists)`;
  const proxies = pair.filter(({ application }) => application.proxy).length;
  if (proxies === 2) return 'cannot add relation between saas applications';
  if (proxies === 1 && inContainer(pair)) return 'both endpoints must be globally scoped for remote relations';
  if (inContainer(pair) && pair[0].application.base !== pair[1].application.base) {
    return "principal and subordinate applications' bases must match";
  }
  for (const side of pair) {
    const { application, endpoint } = side;
    if (application.life !== 'alive') return `application "${application.name}" is not alive`;
    const name = keyOf([side]);
    const used = world.relationsOf(application).filter(({ key }) => key.split(' ').includes(name)).length;
    if (endpoint.limit && used >= endpoint.limit) {
      return `establishing a new relation for ${name} would exceed its maximum relation limit of ${endpoint.limit}`;
    }
  }
  return undefined;
}

export function addRelation(world: World, sides: [Side] | Pair): Relation {
  const id = world.nextNumber('relation');
  const ends = sides.map(({ application, endpoint }): RelationEnd => ({
    application: application.name,
    endpoint,
    bag: { data: new Map(), version: 0 },
    unitBags: new Map(),
    inScope: new Set(),
  })) as Relation['ends'];
  const scope = inContainer(sides) ? 'container' : 'global';
  const relation: Relation = { id, key: keyOf(sides), scope, life: 'alive', ends, status: world.status('joining') };
  world.state.relations.set(id, relation);
  for (const { application } of sides) {
    application.relations.add(id);
    world.wake(application.units);
  }
  return relation;
}

export function checkPair(world: World, pair: Pair): void {
  const reason = refusal(world, pair);
  if (reason) throw new ModelError(`cannot add relation "${keyOf(pair)}": ${reason}`);
}

/** The one pair of endpoints that the names can mean, if it can be related. */
export function pairToRelate(world: World, a: string, b: string): Pair {
  const pair = onlyPair(possiblePairs(world, a, b), a, b);
  if (!pair) throw new ModelError('no relations found');
  checkPair(world, pair);
  return pair;
}

export function addMissingPeerRelations(world: World, application: Application): void {
  const keys = world.relationsOf(application).map(({ key }) => key);
  for (const endpoint of application.charm.endpoints.values()) {
    const side = { application, endpoint };
    if (endpoint.role === 'peer' && !keys.includes(keyOf([side]))) addRelation(world, [side]);
  }
}
