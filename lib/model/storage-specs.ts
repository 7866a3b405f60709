// What a charm and an operator say of storage, and the rules that Juju holds them to.
// https://github.com/juju/juju/blob/v3.6-rc1/state/storage.go
import { isRecord } from './state.js';
import { ModelError, type CharmRevision, type StorageSpec } from './types.js';

type Charm = Pick<CharmRevision, 'name' | 'storage'>;

/** Juju has no limit. This one keeps a slip from filling the memory. */
const MAX_INSTANCES = 1000;
const SIZE = /^(\d+(?:\.\d+)?)(?:([MGTPEZY])(?:i?B)?)?$/;

function mebibytes(text: string): number | undefined {
  const [, number, unit = 'M'] = SIZE.exec(text) ?? [];
  return number === undefined ? undefined : Math.ceil(Number(number) * 1024 ** 'MGTPEZY'.indexOf(unit));
}

export function readStorageSpec(name: string, given: unknown): StorageSpec {
  const refuse = (reason: string): Error => new ModelError(`metadata: storage.${name}${reason}`);
  const {
    type: kind,
    location,
    multiple,
    shared,
    'minimum-size': size = 0,
  } = isRecord(given) ? given : ({} as Record<string, unknown>);
  if (kind !== 'filesystem' && kind !== 'block') throw refuse('.type: expected "filesystem" or "block"');
  if (shared === true) throw refuse(': shared storage support not implemented');
  if (location !== undefined && (kind === 'block' || typeof location !== 'string'))
    throw refuse(`: location may not be specified for "type: ${kind}"`);
  if (location?.startsWith('/var/lib/juju/storage'))
    throw refuse(`: invalid location "${location}": must not fall within "/var/lib/juju/storage"`);
  const range = isRecord(multiple) ? String(multiple.range as string | number) : '1';
  const [, least, open, most] = /^(\d+)(?:([-+])(\d*))?$/.exec(range) ?? [];
  if (least === undefined) throw refuse(`.multiple.range: value "${range}" does not match 'm', 'm-n', or 'm+'`);
  const minimumMiB = mebibytes(String(size));
  if (minimumMiB === undefined) throw refuse('.minimum-size: expected a size such as 10G');
  return {
    kind,
    location,
    minimum: Number(least),
    maximum: open && !most ? undefined : Number(most ?? least),
    minimumMiB,
  };
}

export interface Directive {
  count: number;
  sizeMiB?: number;
  pool?: string;
}

/** Reads `pool,count,size`, whose parts are optional and come in any order. */
export function parseDirective(name: string, text: string): Directive {
  const refuse = (reason: string): Error => new ModelError(`cannot parse constraints for storage "${name}": ${reason}`);
  const directive: Partial<Directive> = {};
  for (const field of text
    .split(',')
    .map((part) => part.trim())
    .filter(Boolean)) {
    const [key, value] = /^[a-zA-Z]+[-?a-zA-Z0-9]*$/.test(field)
      ? ['pool', field]
      : /^-?\d+$/.test(field)
        ? ['count', Number(field)]
        : ['sizeMiB', mebibytes(field)];
    if (value === undefined || key in directive) throw refuse(`unrecognized storage constraint "${field}" not valid`);
    Object.assign(directive, { [key]: value });
  }
  if (Object.keys(directive).length === 0)
    throw refuse('storage constraints require at least one field to be specified');
  const { count = 1 } = directive;
  if (count < 1) throw refuse(`cannot parse count: count must be greater than zero, got "${count}"`);
  if (count > MAX_INSTANCES) throw refuse(`the count is ${count}, and at most ${MAX_INSTANCES} are simulated`);
  return { ...directive, count };
}

/** The storage that a directive is about, if the size suits it. */
export function specFor(charm: Charm, name: string, { sizeMiB = Infinity }: Directive): StorageSpec {
  const spec = charm.storage?.get(name);
  if (!spec) throw new ModelError(`charm "${charm.name}" has no store called "${name}"`);
  if (sizeMiB >= spec.minimumMiB) return spec;
  throw new ModelError(
    `charm "${charm.name}" store "${name}": minimum storage size is ${spec.minimumMiB} MiB, ${sizeMiB} MiB specified`,
  );
}

/** How many instances of each storage a new unit gets. `earlier` are the counts before a refresh. */
export function storageCounts(
  charm: Charm,
  directives: Readonly<Record<string, string>> = {},
  earlier?: ReadonlyMap<string, number>,
): Map<string, number> {
  const counts = new Map(
    [...(charm.storage ?? [])].map(([name, { minimum }]) => [name, Math.max(minimum, earlier?.get(name) ?? 0)]),
  );
  for (const [name, text] of Object.entries(directives)) {
    const directive = parseDirective(name, text);
    const { count } = directive;
    const { minimum, maximum = Infinity } = specFor(charm, name, directive);
    const refuse = (rule: string): Error => new ModelError(`charm "${charm.name}" store "${name}": ${rule}`);
    if (minimum === 1 && maximum === 1 && count !== 1) throw refuse(`storage is singular, ${count} specified`);
    if (count < minimum) throw refuse(`${minimum} instances required, ${count} specified`);
    if (count > maximum) throw refuse(`at most ${maximum} instances supported, ${count} specified`);
    counts.set(name, count);
  }
  return counts;
}

/** Throws unless a unit that has `current` instances may gain or lose `change` of them. */
export function checkCountChange({ minimum, maximum = Infinity }: StorageSpec, current: number, change: number): void {
  const verb = change < 0 ? 'detach' : 'attach';
  const [amount, total] = [Math.abs(change), current + change];
  const outcome = `${verb}ing ${amount} storage instance${amount === 1 ? '' : 's'} brings the total to ${total}`;
  if (minimum === 1 && maximum === 1 && total !== 1) throw new ModelError(`cannot ${verb}, storage is singular`);
  if (total < minimum) throw new ModelError(`${outcome}, which is less than the minimum of ${minimum}`);
  if (total > maximum) throw new ModelError(`${outcome}, exceeding the maximum of ${maximum}`);
}

/**
 * Why the storage of one revision cannot become that of the next, if it cannot.
 * https://github.com/juju/juju/blob/v3.6-rc1/state/application.go
 */
export function storageConflict(from: Charm, to: Charm, isInUse: (name: string) => boolean): string | undefined {
  for (const [name, old] of from.storage ?? []) {
    const next = to.storage?.get(name);
    const existing = `existing storage "${name}"`;
    if (!next) {
      if (old.minimum > 0) return `required storage "${name}" removed`;
      if (isInUse(name)) return `in-use storage "${name}" removed`;
    } else if (next.kind !== old.kind) return `${existing} type changed from "${old.kind}" to "${next.kind}"`;
    else if (next.location !== old.location)
      return `${existing} location changed from "${old.location ?? ''}" to "${next.location ?? ''}"`;
    else if ((next.maximum ?? Infinity) < (old.maximum ?? Infinity))
      return `${existing} range contracted: max decreased from ${old.maximum ?? '<unbounded>'} to ${next.maximum}`;
    else if (old.location && old.maximum === 1 && next.maximum !== 1)
      return `${existing} with location changed from single to multiple`;
  }
  return undefined;
}
