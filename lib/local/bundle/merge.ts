import { CommandError } from '../errors.js';
import type { ApplicationPart, BundleMachine, BundlePart } from './schema.js';

export interface BundleApplication {
  name: string;
  /** An absolute path, or the name of a charm in a store. */
  charm: string;
  base?: string;
  constraints?: string;
  units: number;
  to: string[];
  trust: boolean;
  options: Record<string, unknown>;
}

export interface Bundle {
  /** Each application comes after the applications whose machines it shares. */
  applications: BundleApplication[];
  machines: Record<string, BundleMachine>;
  relations: [string, string][];
}

export const isMachineId = (place: string): boolean => /^\d+$/.test(place);
export const applicationIn = (endpointOrUnit: string): string => endpointOrUnit.replace(/[:/].*/s, '');

function overlayApplication(base: ApplicationPart, overlay: ApplicationPart): ApplicationPart {
  const given = Object.entries(overlay).filter(([, value]) => value !== undefined);
  const options = Object.entries({ ...base.options, ...overlay.options }).filter(
    ([key]) => overlay.options?.[key] !== null,
  );
  return {
    ...base,
    ...Object.fromEntries(given),
    options: overlay.options === null ? null : Object.fromEntries(options),
  };
}

/**
 * An overlay merges `options` by key and appends `relations`. It replaces `machines`, `to` and single values.
 * An empty option or application drops the earlier one.
 */
function overlayBundle(base: BundlePart, overlay: BundlePart): BundlePart {
  const applications = new Map(Object.entries(base.applications));
  const removed = new Set<string>();
  for (const [name, application] of Object.entries(overlay.applications)) {
    if (application) applications.set(name, overlayApplication(applications.get(name) ?? {}, application));
    else if (applications.delete(name)) removed.add(name);
  }
  const relations = base.relations.filter((ends) => !ends.some((end) => removed.has(applicationIn(end))));
  return {
    base: overlay.base ?? base.base,
    applications: Object.fromEntries(applications),
    machines: overlay.machines ?? base.machines,
    relations: [...relations, ...overlay.relations],
  };
}

function problemsOf({ applications, machines, relations }: Bundle): string[] {
  const names = new Set(applications.map(({ name }) => name));
  const problems = names.size === 0 ? ['at least one application must be specified'] : [];
  for (const { name, charm, units, to } of applications) {
    if (!charm) problems.push(`application "${name}" has no charm; check its name, or give it a "charm" key`);
    if (to.length > units) problems.push(`too many units specified in unit placement for application "${name}"`);
    for (const place of to.filter((place) => place !== 'new')) {
      const placement = `placement "${place}" of application "${name}"`;
      if (place.includes(':')) problems.push(`${placement} needs a container, which juju-local does not simulate`);
      else if (!/^[^/]+(\/\d+)?$/.test(place)) problems.push(`${placement} is not a machine, a unit or "new"`);
      else if (isMachineId(place) ? !Object.hasOwn(machines, place) : !names.has(applicationIn(place))) {
        problems.push(
          `${placement} refers to ${isMachineId(place) ? 'a machine' : 'an application'} not defined in this bundle`,
        );
      }
    }
  }
  for (const ends of relations) {
    for (const name of ends.map(applicationIn).filter((name) => !names.has(name))) {
      problems.push(`relation ${JSON.stringify(ends)} refers to application "${name}" not defined in this bundle`);
    }
  }
  return problems;
}

function inPlacementOrder(applications: readonly BundleApplication[]): BundleApplication[] {
  const waiting = new Map(applications.map((application) => [application.name, application]));
  const ordered: BundleApplication[] = [];
  while (waiting.size > 0) {
    const free = [...waiting.values()].filter(({ to }) => !to.some((place) => waiting.has(applicationIn(place))));
    if (free.length === 0)
      throw new CommandError(`cycle in placement directives for: ${[...waiting.keys()].join(', ')}`);
    for (const application of free) waiting.delete(application.name);
    ordered.push(...free);
  }
  return ordered;
}

/** Lays each overlay on what came before it, and checks that the whole refers only to what it defines. */
export function mergeBundle(first: BundlePart, overlays: readonly BundlePart[]): Bundle {
  const merged = overlays.reduce(overlayBundle, first);
  const applications = Object.entries(merged.applications).map(([name, part]) => ({
    name,
    charm: part?.charm ?? '',
    base: part?.base ?? merged.base,
    constraints: part?.constraints,
    units: part?.units ?? 0,
    to: part?.to ?? [],
    trust: part?.trust ?? false,
    options: part?.options ?? {},
  }));
  const bundle = { applications, machines: merged.machines ?? {}, relations: merged.relations };
  const problems = problemsOf(bundle);
  if (problems.length > 0)
    throw new CommandError(['the provided bundle has the following errors:', ...problems].join('\n'));
  return { ...bundle, applications: inPlacementOrder(applications) };
}
