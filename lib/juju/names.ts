export const applicationOf = (unit: string): string => unit.slice(0, unit.indexOf('/'));

/** The endpoint of a relation id such as `db:5`. */
export const endpointOf = (relation: string): string => relation.split(':')[0] ?? '';

/** In an offer's model, Juju gives an application of another model such a name. */
export const isFromAnotherModel = (application: string): boolean => /^remote-[0-9a-f]{32}$/.test(application);

export function inUnitOrder(units: Iterable<string>): string[] {
  const numbered = [...units].map((unit) => [Number(unit.slice(unit.indexOf('/') + 1)), unit] as const);
  return numbered.sort(([a], [b]) => a - b).map(([, unit]) => unit);
}
