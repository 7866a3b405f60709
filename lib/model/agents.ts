import { forgetObsoleteRevisions } from './owner-hooks.js';
import { failHook } from './progress.js';
import type { Unit } from './state.js';
import { endTask } from './tasks.js';
import type { MachineInfo } from './types.js';
import type { World } from './world.js';

export type MachineDetails = Partial<Pick<MachineInfo, 'address' | 'hostname' | 'bridges'>>;

/** The unit's daemon starts again, and knows only what it had stored with the controller. */
export function restartUnitAgent(world: World, unit: Unit): void {
  unit.seen.leaderSettings = undefined;
  for (const membership of unit.memberships.values()) {
    membership.cache.clear();
    membership.restored = true;
  }
  // A daemon that starts assumes that it has reported the latest revision of each secret that it has ever reported. So
  // a `secret-changed` that was due is lost.
  // https://github.com/juju/juju/blob/v3.6-rc1/worker/uniter/secrets/secrets.go
  for (const [id, { reported }] of unit.secrets) if (reported) unit.changedSecrets.delete(id);
  forgetObsoleteRevisions(world, unit);
  world.awake.add(unit.name);
}

/** Ends an operation that was running when the unit's daemon stopped. */
export function abandonOperation(world: World, unit: Unit): void {
  if (unit.running?.kind === 'hook') failHook(world, unit, unit.running, 'the agent stopped');
  else if (unit.running) endTask(world, unit.running.task, 'failed', 'action terminated');
  unit.running = undefined;
}

/** The machine's daemon reports its addresses as it starts. A change brings `config-changed`. */
export function startMachine(world: World, machine: MachineInfo, details: MachineDetails): void {
  const { address = machine.address, hostname = machine.hostname, bridges = machine.bridges } = details;
  Object.assign(machine, { address, hostname, bridges, started: true, since: world.now() });
  world.wake(machine.units);
}

export function stopMachine(world: World, machine: MachineInfo): void {
  Object.assign(machine, { started: false, since: world.now() });
  for (const unit of machine.units.map((name) => world.unit(name))) {
    unit.rebooted = unit.phase === 'started';
    restartUnitAgent(world, unit);
  }
}

/** The units' daemons run inside the machine's. */
export function restartMachineAgent(world: World, machine: MachineInfo, details: MachineDetails): void {
  for (const name of machine.units) restartUnitAgent(world, world.unit(name));
  startMachine(world, machine, details);
}
