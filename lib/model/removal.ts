import { announce, endsFor } from './membership.js';
import { handOverSecrets } from './owner-hooks.js';
import { endGrants, forgetSecretHolder } from './secrets.js';
import type { Application, Relation, Unit } from './state.js';
import { dropStorage, instancesOf } from './storage.js';
import { endTask } from './tasks.js';
import { ModelError, type MachineInfo } from './types.js';
import type { World } from './world.js';

function dropApplicationIfDone(world: World, application: Application): void {
  // A consumer's proxy goes with its last relation.
  const stays = application.life === 'alive' && application.proxy?.of !== 'consumer';
  if (stays || application.units.size > 0 || application.relations.size > 0) return;
  forgetSecretHolder(world, application.name);
  world.state.applications.delete(application.name);
}

export function dropRelationIfDone(world: World, relation: Relation): void {
  if (relation.life === 'alive' || relation.ends.some(({ inScope }) => inScope.size > 0)) return;
  if (!world.state.relations.delete(relation.id)) return;
  endGrants(world, relation.id);
  for (const application of relation.ends.map((end) => world.party(end.application))) {
    application.relations.delete(relation.id);
    dropApplicationIfDone(world, application);
  }
}

export function leaveScope(world: World, relation: Relation, unit: Unit): void {
  endsFor(relation, unit.application).local.inScope.delete(unit.name);
  unit.memberships.delete(relation.id);
  if (relation.life === 'alive') announce(world, relation, unit);
  world.relationChanged(relation);
  dropRelationIfDone(world, relation);
}

function isAttached(world: World, subordinate: Unit, principal: string): boolean {
  const { application } = world.unit(principal);
  return world.relationsOf(world.application(subordinate.application)).some((relation) => {
    const { remote } = endsFor(relation, subordinate.application);
    return relation.life === 'alive' && relation.scope === 'container' && remote.application === application;
  });
}

/** With `force`, no unit runs a hook for it. */
export function removeRelation(world: World, relation: Relation, force: boolean): void {
  relation.life = 'dying';
  world.relationChanged(relation);
  const units = relation.ends.flatMap((end) => world.unitsOf(world.party(end.application)));
  for (const unit of units) {
    world.awake.add(unit.name);
    if (unit.principal !== undefined && !isAttached(world, unit, unit.principal)) removeUnit(world, unit, false);
  }
  if (force) for (const unit of units) if (unit.memberships.has(relation.id)) leaveScope(world, relation, unit);
  // What is left in scope are the units of another model.
  if (force) for (const { inScope } of relation.ends) inScope.clear();
  dropRelationIfDone(world, relation);
}

function dropMachine(world: World, machine: MachineInfo): void {
  if (world.state.machines.delete(machine.id)) world.notify({ kind: 'machine-removed', machine: machine.id });
}

export function makeLeader(world: World, unit: Unit): void {
  const application = world.application(unit.application);
  if (application.leader === unit.name) return;
  world.wake([application.leader ?? unit.name, unit.name]);
  application.leader = unit.name;
  handOverSecrets(world, unit);
}

/** Takes the unit out of the model, whatever hooks it has left. */
export function dropUnit(world: World, unit: Unit): void {
  const { name } = unit;
  if (!world.state.units.has(name)) return;
  unit.life = 'dying';
  for (const subordinate of unit.subordinates) dropUnit(world, world.unit(subordinate));
  for (const id of [...unit.memberships.keys()]) leaveScope(world, world.relation(id), unit);
  for (const id of unit.tasks) endTask(world, id, 'aborted', 'unit removed');
  for (const storage of instancesOf(unit)) dropStorage(world, unit, storage);
  forgetSecretHolder(world, name);
  if (unit.principal !== undefined) {
    const principal = world.unit(unit.principal);
    principal.subordinates = principal.subordinates.filter((other) => other !== name);
    world.awake.add(principal.name);
  }
  const application = world.application(unit.application);
  const machine = world.machine(unit.machine);
  world.state.units.delete(name);
  world.awake.delete(name);
  application.units.delete(name);
  machine.units = machine.units.filter((other) => other !== name);
  if (application.leader === name) {
    const others = world.unitsOf(application);
    const successor = others.find(({ life }) => life === 'alive') ?? others[0];
    application.leader = undefined;
    if (successor) makeLeader(world, successor);
  }
  world.notify({ kind: 'unit-removed', unit: name, machine: machine.id });
  if (machine.units.length === 0) dropMachine(world, machine);
  dropApplicationIfDone(world, application);
}

export function removeUnit(world: World, unit: Unit, force: boolean): void {
  const untouched = unit.phase === 'new' && !unit.running && !unit.failed && unit.queued.length === 0;
  const hasStorage = instancesOf(unit).some(({ state }) => state !== 'attaching');
  if (force || (untouched && !hasStorage)) return dropUnit(world, unit);
  unit.life = 'dying';
  world.awake.add(unit.name);
  for (const id of unit.memberships.keys()) announce(world, world.relation(id), unit);
  for (const subordinate of unit.subordinates) removeUnit(world, world.unit(subordinate), false);
}

export function removeApplication(world: World, application: Application, force: boolean): void {
  for (const unit of world.unitsOf(application)) removeUnit(world, unit, force);
  for (const relation of world.relationsOf(application)) removeRelation(world, relation, false);
  application.life = 'dying';
  dropApplicationIfDone(world, application);
}

export function removeMachine(world: World, machine: MachineInfo, force: boolean): void {
  if (machine.units.length > 0 && !force) {
    throw new ModelError(`machine ${machine.id} has unit "${machine.units[0]}" assigned`);
  }
  for (const unit of machine.units.map((name) => world.unit(name))) dropUnit(world, unit);
  dropMachine(world, machine);
}
