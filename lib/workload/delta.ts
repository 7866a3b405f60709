import { digest } from '../plan/digest.js';
import { freezeOf, isComplete, type AnyPlan, type ServicePlan } from '../plan/plan.js';
import type { Journal } from './journal.js';
import {
  ANY_VERSION,
  digestOf,
  inputsOf,
  kindOf,
  packageResources,
  type Changes,
  type Resources,
} from './resources.js';

export interface PlannedService extends ServicePlan {
  /** The keys of the resources that it reads. */
  inputs: string[];
}

/** How a plan differs from what the journal says is on the machine. */
export interface Delta {
  services: PlannedService[];
  changes: Changes;
  /** The keys of `changes` that can be written with no turn. */
  free: string[];
  /** Those in service that must restart, and the new ones that they come after. */
  restart: PlannedService[];
  /** The names of those in `restart` for which a reload is enough. */
  reload: string[];
  /** Services that the plan no longer has. */
  retire: string[];
  /** Those in service that an incomplete plan leaves out. They stay as they are. */
  omitted: string[];
  needsTurn: boolean;
  /** Identifies what a turn would write and restart. */
  content: string;
}

function changesOf(plan: AnyPlan, resources: Resources, journal: Journal): Changes {
  const recorded = journal.record.resources;
  const changes: Changes = {};
  for (const [key, resource] of Object.entries(resources)) {
    if (kindOf(key) === 'package' && resource.value === ANY_VERSION && recorded[key]) continue;
    if (recorded[key]?.digest !== digestOf(resource) || recorded[key].drifted) changes[key] = resource;
  }
  if (isComplete(plan)) for (const key of Object.keys(recorded)) if (!resources[key]) changes[key] = null;
  return changes;
}

function plannedServices(plan: AnyPlan, resources: Resources, journal: Journal): PlannedService[] {
  const known = isComplete(plan) ? resources : { ...journal.record.resources, ...resources };
  const keys = Object.keys(known).filter((key) => !known[key]?.immediate);
  return (plan.services ?? []).map((service) => ({ ...service, inputs: inputsOf(service, keys) }));
}

/** One package in the place of another may be a new major version, such as postgresql-16 for postgresql-14. */
function replacesPackage(changes: Changes, plan: AnyPlan, journal: Journal): boolean {
  const isPackage = (key: string): boolean => kindOf(key) === 'package';
  const planned = packageResources(plan.packages);
  // A plan that waits removes nothing, so what it leaves out is not among the changes.
  const dropsOne = Object.keys(journal.record.resources).some((key) => isPackage(key) && !(key in planned));
  return dropsOne && Object.entries(changes).some(([key, to]) => isPackage(key) && to);
}

/** A resource can be written with no turn if that disturbs nothing that is in service. */
function isFree(key: string, changes: Changes, plan: AnyPlan, planned: PlannedService[], journal: Journal): boolean {
  const { resources, services } = journal.record;
  const to = changes[key];
  const exists = key in resources;
  const inService = journal.services().filter((name) => journal.isInService(name));
  const isFrozen = exists && freezeOf(plan) !== undefined;
  if (!isFrozen && ((to ?? resources[key])?.immediate || inService.length === 0)) return true;
  // A service may need its directory back in order to start, as after a reboot has emptied /run.
  if (kindOf(key) === 'directory' && (!to || digestOf(to) === resources[key]?.digest)) return true;
  if (kindOf(key) === 'package' && replacesPackage(changes, plan, journal)) return false;

  const readers = [
    ...planned.filter(({ inputs }) => inputs.includes(key)).map(({ name }) => name),
    ...journal.services().filter((name) => services[name]?.inputs.includes(key)),
  ];
  // Something that the plan does not know of may be reading a file that no service lists.
  if (readers.length === 0) return !exists || (kindOf(key) === 'package' && !to);
  return !readers.some((name) => inService.includes(name));
}

function mustRestart({ name, inputs }: PlannedService, changes: Changes, journal: Journal): boolean {
  const record = journal.record.services[name];
  if (!record || !journal.isInService(name)) return false;
  if (record.restartRequested || inputs.some((key) => key in changes)) return true;
  return record.digest !== journal.inputsDigest(inputs);
}

/** Whether it runs on what was last written, and all that is about to differ is among its `reloadOn`. */
function canReload(
  { name, inputs }: PlannedService,
  changes: Changes,
  resources: Resources,
  journal: Journal,
): boolean {
  const record = journal.record.services[name];
  if (!record || journal.serviceState(name) !== 'healthy' || record.restartRequested) return false;
  if (record.digest !== journal.inputsDigest(record.inputs)) return false;
  const isSame = (key: string): boolean => inputs.includes(key) && record.inputs.includes(key) && !(key in changes);
  const isReloaded = (key: string): boolean =>
    !!(resources[key] ?? journal.record.resources[key])?.reloadedBy?.includes(name);
  return [...inputs, ...record.inputs].every((key) => isSame(key) || isReloaded(key));
}

export function deltaOf(plan: AnyPlan, resources: Resources, journal: Journal): Delta {
  const isInService = (name: string): boolean => journal.isInService(name);
  const changes = changesOf(plan, resources, journal);
  const services = plannedServices(plan, resources, journal);
  const free = Object.keys(changes).filter((key) => isFree(key, changes, plan, services, journal));
  const inTurn = Object.entries(changes).filter(([key]) => !free.includes(key));

  const stale = services.filter((service) => mustRestart(service, changes, journal));
  const needed = stale.flatMap(({ after = [] }) => after).filter((name) => !isInService(name));
  const restart = services.filter((service) => stale.includes(service) || needed.includes(service.name));
  const absent = journal.services().filter((name) => !services.some((service) => service.name === name));
  const retire = isComplete(plan) ? absent : [];

  return {
    services,
    changes,
    free,
    restart,
    reload: stale.filter((service) => canReload(service, changes, resources, journal)).map(({ name }) => name),
    retire,
    omitted: isComplete(plan) ? [] : absent.filter(isInService),
    needsTurn: restart.length > 0 || inTurn.length > 0 || retire.some(isInService),
    content: digest([inTurn.map(([key, to]) => [key, to && digestOf(to)]), restart.map(({ name }) => name), retire]),
  };
}
