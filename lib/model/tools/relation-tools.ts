import type { HookContext, JoinedRelation } from '../context.js';
import { counterparts, endsFor, isPeer } from '../membership.js';
import { applicationOf, mergeBag, type Bag, type Relation, type Unit } from '../state.js';
import { ModelError } from '../types.js';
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
  if (!bag) {
    const reason = `unit "${name}": settings not found`;
    throw new ModelError(`cannot read settings for unit "${name}" in relation "${relation.key}": ${reason}`);
  }
  if (name === context.unit.name) return withPending(context, relation, 'unit', bag);
  return membership.members.has(name)
    ? cached(membership.cache, name, bag)
    : cached(context.bags, `${relation.id} ${name}`, bag);
}

function goalOf({ life, status }: Unit): { status: string; since: string } {
  return { status: life === 'dying' ? 'dying' : status.current, since: timestamp(status.since).replace('T', ' ') };
}

function goalState(context: HookContext): unknown {
  const { world, unit, application } = context;
  const relations = new Map<string, Map<string, unknown>>();
  for (const relation of world.relationsOf(application).filter((one) => !isPeer(one))) {
    const { local, remote } = endsFor(relation, application.name);
    const goals = relations.get(local.endpoint.name) ?? new Map<string, unknown>();
    relations.set(local.endpoint.name, goals);
    const status =
      relation.life === 'dying' ? 'broken' : remote.inScope.size + local.inScope.size > 0 ? 'joined' : 'joining';
    goals.set(remote.application, { ...goalOf(unit), status });
    const names =
      relation.scope === 'global' ? world.application(remote.application).units : counterparts(world, relation, unit);
    for (const name of names) goals.set(name, goalOf(world.unit(name)));
  }
  return { units: new Map(world.unitsOf(application).map((one) => [one.name, goalOf(one)])), relations };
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
        .filter((id) => !(current?.event === 'broken' && current.id === id))
        .map((id) => context.relationName(world.relation(id)))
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
      call.relation(context);
      return { uuid: context.world.state.settings.uuid };
    },
  },
  'goal-state': { usage: '', formats: ['yaml', 'json'], maxArgs: 0, run: goalState },
};
