import { digest } from '../plan/digest.js';
import { freezeOf, isComplete, type AnyPlan, type ServicePlan } from '../plan/plan.js';
import type { Journal } from './journal.js';
import { digestOf, inputsOf, type Changes, type Resources } from './resources.js';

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

/** A resource can be written with no turn if that disturbs nothing that is in service. */
function isFree(key: string, to: Changes[string], plan: AnyPlan, planned: PlannedService[], journal: Journal): boolean {
  const { resources, services } = journal.record;
  const exists = key in resources;
  const inService = journal.services().filter((name) => journal.isInService(name));
  const isFrozen = exists && freezeOf(plan) !== undefined;
  if (!isFrozen && ((to ?? resources[key])?.immediate || inService.length === 0)) return true;

  const readers = [
    ...planned.filter(({ inputs }) => inputs.includes(key)).map(({ name }) => name),
    ...journal.services().filter((name) => services[name]?.inputs.includes(key)),
  ];
  // Something that the plan does not know of may be reading a file that no service lists.
  if (readers.length === 0) return !exists;
  return !readers.some((name) => inService.includes(name));
}

function mustRestart({ name, inputs }: PlannedService, changes: Changes, journal: Journal): boolean {
  const record = journal.record.services[name];
  if (!record || !journal.isInService(name)) return false;
  if (record.restartRequested || inputs.some((key) => key in changes)) return true;
  return record.digest !== journal.inputsDigest(inputs);
}

export function deltaOf(plan: AnyPlan, resources: Resources, journal: Journal): Delta {
  const isInService = (name: string): boolean => journal.isInService(name);
  const changes = changesOf(plan, resources, journal);
  const services = plannedServices(plan, resources, journal);
  const free = Object.keys(changes).filter((key) => isFree(key, changes[key] ?? null, plan, services, journal));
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
    retire,
    omitted: isComplete(plan) ? [] : absent.filter(isInService),
    needsTurn: restart.length > 0 || inTurn.length > 0 || retire.some(isInService),
    content: digest([inTurn.map(([key, to]) => [key, to && digestOf(to)]), restart.map(({ name }) => name), retire]),
  };
}
