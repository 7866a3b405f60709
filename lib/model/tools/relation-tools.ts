import type { HookContext, JoinedRelation } from '../context.js';
import { counterparts, endsFor, isPeer } from '../membership.js';
import { applicationOf, mergeBag, type Bag, type Relation, type Unit } from '../state.js';
import { ModelError, type Status } from '../types.js';
import { workloadStatus } from '../views.js';
import { ALL_FORMATS, RELATION_OPTION, UsageError, type Tool } from './command.js';
import { timestamp } from './output.js';
import { parseSettings } from './settings-file.js';

function cached(cache: Map<string, Bag>, key: string, bag: Bag): Bag {
  const first = cache.get(key) ?? bag;
  cache.set(key, first);
  return first;
}

function withPending(context: HookContext, relation: Relation, whose: 'unit' | 'app', bag: Bag): Bag {
  const pending = context.writes[whose].get(relation.id);
  return pending ? mergeBag(bag, pending) : bag;
}

function applicationBag(context: HookContext, { relation }: JoinedRelation, name: string): Bag {
  const own = name === context.unit.application;
  const end = relation.ends.find(({ application }) => application === name);
  if (!end || (own && !isPeer(relation) && !context.isLeader())) throw new ModelError('permission denied');
  const bag = cached(context.bags, `${relation.id} ${name}`, end.bag.data);
  return own ? withPending(context, relation, 'app', bag) : bag;
}

function unitBag(context: HookContext, { relation, membership }: JoinedRelation, name: string): Bag {
  const bag = (relation.ends[0].unitBags.get(name) ?? relation.ends[1]?.unitBags.get(name))?.data;
  if (!relation.ends.some(({ application }) => application === applicationOf(name)))
    throw new ModelError('permission denied');
  if (!bag) {
    const reason = `unit "${name}": settings not found`;
    throw new ModelError(`cannot read settings for unit "${name}" in relation "${relation.key}": ${reason}`);
  }
  if (name === context.unit.name) return withPending(context, relation, 'unit', bag);
  return membership.members.has(name)
    ? cached(membership.cache, name, bag)
    : cached(context.bags, `${relation.id} ${name}`, bag);
}

function goal({ current, since }: Status): { status: string; since: string } {
  return { status: current, since: timestamp(since).replace('T', ' ') };
}

function goalOf(unit: Unit): ReturnType<typeof goal> {
  return goal({ ...workloadStatus(unit), ...(unit.life === 'dying' && { current: 'dying' }) });
}

/**
 * `goal-state` does not show that a relation is dying. It shows an offer by its URL and without units, and leaves out a
 * consumer.
 * https://github.com/juju/juju/blob/v3.6-rc1/apiserver/facades/agent/uniter/uniter.go
 */
function goalState(context: HookContext): unknown {
  const { world, unit, application } = context;
  const relations = new Map<string, Map<string, unknown>>();
  for (const relation of world.relationsOf(application).filter((one) => !isPeer(one))) {
    const { local, remote } = endsFor(relation, application.name);
    const { proxy, units } = world.party(remote.application);
    if (proxy?.deleted) throw new ModelError(`saas application "${remote.application}" not found`);
    if (proxy?.of === 'consumer') continue;
    const goals = relations.get(local.endpoint.name) ?? new Map<string, unknown>();
    relations.set(local.endpoint.name, goals);
    goals.set(proxy?.url ?? remote.application, goal(relation.status ?? world.status('joined')));
    for (const name of relation.scope === 'global' ? units : counterparts(world, relation, unit)) {
      goals.set(name, goalOf(world.unit(name)));
    }
  }
  return { units: new Map(world.unitsOf(application).map((one) => [one.name, goalOf(one)])), relations };
}

function isListed({ world, unit }: HookContext, relation: Relation): boolean {
  const broken =
    !isPeer(relation) && relation.life === 'dying' && unit.memberships.get(relation.id)?.members.size === 0;
  return !broken || world.traits.brokenRelation === 'listed';
}

export const relationTools: Record<string, Tool> = {
  'relation-ids': {
    usage: '<name>',
    formats: ALL_FORMATS,
    maxArgs: 1,
    run(context, call) {
      const { operation, unit, world } = context;
      const current = operation.kind === 'hook' ? operation.relation : undefined;
      const endpoint = call.args[0] ?? current?.endpoint;
      if (endpoint === undefined) throw new UsageError('no endpoint name specified');
      return [...unit.memberships.keys()]
        .map((id) => world.relation(id))
        .filter((relation) => isListed(context, relation))
        .map((relation) => context.relationName(relation))
        .filter((name) => name.startsWith(`${endpoint}:`))
        .sort();
    },
  },
  'relation-list': {
    usage: '',
    options: [RELATION_OPTION, 'app'],
    formats: ALL_FORMATS,
    maxArgs: 0,
    run(context, call) {
      const { relation, membership } = call.relation(context);
      if (call.flag('app')) return endsFor(relation, context.unit.application).remote.application;
      return [...membership.members.keys()].sort();
    },
  },
  'relation-get': {
    usage: '<key> <unit id>',
    options: [RELATION_OPTION, 'app'],
    formats: ALL_FORMATS,
    maxArgs: 2,
    run(context, call) {
      const joined = call.relation(context);
      const given = call.args[1];
      if (given !== undefined && !given.includes('/') && !call.flag('app')) {
        throw new UsageError(`expected unit name, got application name "${given}"`);
      }
      const hookRelation = context.relationId === undefined ? undefined : context.joined(context.relationId)?.relation;
      const remoteApp = hookRelation && endsFor(hookRelation, context.unit.application).remote.application;
      const target = given ?? context.remoteUnit ?? remoteApp;
      if (target === undefined) throw new UsageError('no unit or application specified');
      const ofUnit = target.includes('/') && !call.flag('app');
      const bag = ofUnit ? unitBag(context, joined, target) : applicationBag(context, joined, applicationOf(target));
      return call.key === undefined ? bag : bag.get(call.key);
    },
  },
  'relation-set': {
    usage: 'key=value [key=value ...]',
    options: [RELATION_OPTION, 'app', 'file=', 'format='],
    run(context, call) {
      const { id } = call.relation(context).relation;
      const pairs = call.pairs();
      const changes = [...parseSettings(call.fileOption()), ...pairs];
      if (call.flag('app') && !context.isLeader()) throw new ModelError('cannot write relation settings');
      const writes = context.writes[call.flag('app') ? 'app' : 'unit'];
      writes.set(id, new Map([...(writes.get(id) ?? []), ...changes]));
    },
  },
  'relation-model-get': {
    usage: '',
    options: [RELATION_OPTION],
    formats: ALL_FORMATS,
    maxArgs: 0,
    run(context, call) {
      return { uuid: call.relation(context).relation.twin?.model ?? context.world.state.settings.uuid };
    },
  },
  'goal-state': { usage: '', formats: ['yaml', 'json'], maxArgs: 0, run: goalState },
};
