import { effectiveConfig } from './config.js';
import type { Application, Relation, Secret, Unit } from './state.js';
import { instancesOf } from './storage.js';
import type { ApplicationInfo, RelationInfo, SecretInfo, Status, StatusChange, UnitInfo } from './types.js';
import type { World } from './world.js';

const STATUS_LOG_LENGTH = 100;
const SEVERITY = ['unknown', 'terminated', 'active', 'waiting', 'maintenance', 'blocked', 'error'];

/**
 * Juju stores a hook's error in the agent's status, so an action or a command hides the error while it runs.
 * https://github.com/juju/juju/blob/v3.6-rc1/state/unitagent.go
 */
export function workloadStatus({ failed, running, status }: Unit): Status {
  if (!failed || running) return status;
  return { current: 'error', message: `hook failed: "${failed.hook.name}"`, since: failed.since };
}

export function applicationStatus(world: World, application: Application): Status {
  const statuses = world.unitsOf(application).map(workloadStatus);
  const worst = statuses.reduce(
    (one, other) => (SEVERITY.indexOf(other.current) > SEVERITY.indexOf(one.current) ? other : one),
    statuses[0] ?? world.status('unknown'),
  );
  return application.status ?? worst;
}

function agentStatus(world: World, unit: Unit): Status {
  const { running, agentSince: since } = unit;
  if (!world.machine(unit.machine).started) {
    return { current: unit.phase === 'new' ? 'allocating' : 'rebooting', message: '', since };
  }
  if (!running || (running.kind === 'hook' && running.name === 'update-status')) {
    return { current: 'idle', message: '', since };
  }
  if (running.kind === 'exec' && world.state.tasks.get(running.task)?.exec?.local) {
    return { current: 'executing', message: 'running commands', since };
  }
  if (running.kind !== 'hook') {
    return {
      current: 'executing',
      message: `running action ${running.kind === 'exec' ? 'juju-exec' : running.name}`,
      since,
    };
  }
  const remote = running.relation?.remoteUnit;
  return { current: 'executing', message: `running ${running.name} hook${remote ? ` for ${remote}` : ''}`, since };
}

/** Adds to the unit's status log whichever of its two statuses has changed. */
export function noteStatus(world: World, unit: Unit): void {
  const log = (unit.statusLog ??= []);
  const note = (kind: StatusChange['kind'], { current, message }: Status): void => {
    const last = log.findLast((change) => change.kind === kind);
    if (last?.current !== current || last.message !== message) log.push({ kind, ...world.status(current, message) });
  };
  const shown = workloadStatus(unit);
  note('workload', unit.status);
  note('juju-unit', shown.current === 'error' ? shown : agentStatus(world, unit));
  if (log.length > 2 * STATUS_LOG_LENGTH) {
    // The latest workload status is never trimmed away, or the next look would log it again as a change.
    const workload = log.findLast(({ kind }) => kind === 'workload');
    unit.statusLog = log.filter((change, index) => change === workload || index >= log.length - STATUS_LOG_LENGTH);
  }
}

export function unitInfo(world: World, unit: Unit): UnitInfo {
  const { name, application, machine, life, version, charm, principal } = unit;
  return {
    name,
    application,
    machine,
    life,
    version,
    charm,
    principal,
    address: world.machine(machine).address,
    leader: world.leads(unit),
    workload: workloadStatus(unit),
    agent: agentStatus(world, unit),
    ports: sortedPorts(unit.ports),
    subordinates: [...unit.subordinates],
    state: Object.fromEntries(unit.state),
    storage: instancesOf(unit).map((storage) => ({ ...storage })),
  };
}

/** By protocol, then by number. */
export function sortedPorts(ports: Unit['ports']): string[] {
  const protocol = (range: string): string => range.split('/').at(-1) ?? '';
  return [...ports.keys()].sort((a, b) => protocol(a).localeCompare(protocol(b)) || parseInt(a) - parseInt(b));
}

export function applicationInfo(world: World, application: Application): ApplicationInfo {
  const { name, charm, life, base, constraints, trust, version, leader, settings } = application;
  return {
    name,
    charm,
    life,
    base,
    constraints,
    trust,
    version,
    leader,
    exposed: application.exposed ?? false,
    settings: Object.fromEntries(settings),
    config: Object.fromEntries(effectiveConfig(charm.options, settings)),
    status: applicationStatus(world, application),
    units: [...application.units],
  };
}

export function relationInfo({ id, key, scope, life, ends }: Relation): RelationInfo {
  return {
    id,
    key,
    scope,
    life,
    interface: ends[0].endpoint.interface,
    ends: ends.map(({ application, endpoint, bag, unitBags, inScope }) => ({
      application,
      endpoint,
      data: Object.fromEntries(bag.data),
      units: Object.fromEntries([...inScope].map((unit) => [unit, Object.fromEntries(unitBags.get(unit)?.data ?? [])])),
    })),
  };
}

export function secretInfo(secret: Secret): SecretInfo {
  const { id, owner, label, description, rotate, autoPrune, created, updated } = secret;
  return {
    id,
    owner,
    label,
    description,
    rotate,
    autoPrune,
    created,
    updated,
    uri: `secret:${id}`,
    expires: secret.revisions.get(secret.latest)?.expires,
    revision: secret.latest,
    revisions: [...secret.revisions].map(([revision, { created, content }]) => ({
      revision,
      created,
      content: Object.fromEntries(content),
    })),
    grants: [...secret.grants].map(([to, { relationId }]) => ({ to, relationId })),
  };
}
