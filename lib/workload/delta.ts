import { digest, digestText } from '../plan/digest.js';
import type { Journal } from './journal.js';
import type { ServicePlan, WorkloadPlan } from '../plan/plan.js';
import { digestOf, type Changes, type Resources } from './resources.js';

export interface PlannedService extends ServicePlan {
  inputs: string[];
}

/** How a plan differs from what the journal says is on the machine. */
export interface Delta {
  services: PlannedService[];
  changes: Changes;
  /** The keys of `changes` that can be written with no turn. */
  free: string[];
  /** Established services that must restart, and the new ones that they come after. */
  restart: PlannedService[];
  stop: string[];
  /** Established services that a waiting plan leaves out. */
  held: string[];
  needsTurn: boolean;
  /** Identifies what a turn would write and restart. */
  content: string;
}

export function inputsDigest(inputs: readonly string[], journal: Journal): string {
  return digestText(inputs.map((key) => `${key} ${journal.resources[key]?.digest}`).join('\n'));
}

function inputsOf({ files = [], snap, program }: ServicePlan, known: string[]): string[] {
  const named = new Set([...files.map((path) => `file:${path}`), `snap:${snap}`, `program:${program}`]);
  return known.filter((key) => named.has(key) || key.startsWith(`snap-option:${snap}:`)).sort();
}

function changesOf(resources: Resources, journal: Journal, complete: boolean): Changes {
  const changes: Changes = {};
  for (const [key, resource] of Object.entries(resources)) {
    const record = journal.resources[key];
    if (record?.digest !== digestOf(resource) || record.drifted) changes[key] = resource;
  }
  for (const key of complete ? Object.keys(journal.resources) : []) if (!resources[key]) changes[key] = null;
  return changes;
}

export function deltaOf(plan: WorkloadPlan<never>, resources: Resources, journal: Journal): Delta {
  const complete = !plan.waiting?.length && plan.inherit?.hold === undefined;
  const changes = changesOf(resources, journal, complete);
  const isImmediate = (key: string): boolean => (resources[key] ?? journal.resources[key])?.immediate ?? false;
  const isEstablished = (name: string): boolean => journal.services[name]?.established ?? false;

  const known = Object.keys(complete ? resources : { ...journal.resources, ...resources });
  const restartable = known.filter((key) => !isImmediate(key));
  const services = (plan.services ?? []).map((service) => ({ ...service, inputs: inputsOf(service, restartable) }));
  const absent = Object.keys(journal.services).filter((name) => !services.some((service) => service.name === name));

  const readers = [...services, ...Object.entries(journal.services).map(([name, { inputs }]) => ({ name, inputs }))];
  const anyEstablished = Object.keys(journal.services).some(isEstablished);
  const free = Object.keys(changes).filter((key) => {
    const mayChange = plan.inherit?.hold === undefined || !journal.resources[key];
    if ((isImmediate(key) || !anyEstablished) && mayChange) return true;
    const reading = readers.filter(({ inputs }) => inputs.includes(key));
    return reading.length > 0 ? !reading.some(({ name }) => isEstablished(name)) : !journal.resources[key];
  });

  const stale = services.filter(({ name, inputs }) => {
    const record = journal.services[name];
    if (!record?.established) return false;
    return (
      record.restartRequested || inputs.some((key) => key in changes) || record.digest !== inputsDigest(inputs, journal)
    );
  });
  const needed = new Set(stale.flatMap(({ after = [] }) => after));
  const restart = services.filter(
    (each) => stale.includes(each) || (needed.has(each.name) && !isEstablished(each.name)),
  );
  const stop = complete ? absent : [];
  const gated = Object.entries(changes).filter(([key]) => !free.includes(key));

  return {
    services,
    changes,
    free,
    restart,
    stop,
    held: complete ? [] : absent.filter(isEstablished),
    needsTurn: restart.length > 0 || gated.length > 0 || stop.some(isEstablished),
    content: digest([gated.map(([key, to]) => [key, to && digestOf(to)]), restart.map(({ name }) => name), stop]),
  };
}
