import { CHARM, type Flag, type FlagLayer } from './types.js';

/** Comma-separated lists to which a later source adds. An entry replaces an earlier one with the same key. */
const LISTS = new Set(['feature-gates', 'runtime-config', 'enable-admission-plugins', 'disable-admission-plugins']);

/** Earlier values stay, after the new ones: without them, the token of every running pod would be refused. */
const KEPT = new Set(['service-account-issuer', 'service-account-key-file']);

/** The API server refuses a plugin that is in both lists. */
const OPPOSITE = new Map([
  ['enable-admission-plugins', 'disable-admission-plugins'],
  ['disable-admission-plugins', 'enable-admission-plugins'],
]);

export type FlagValues = Record<string, string | number | boolean | readonly string[] | undefined>;

/** The charm's own flags as a layer. A list repeats the flag, and `undefined` leaves it out. */
export function ownFlags(values: FlagValues, origin: string = CHARM): FlagLayer {
  const edits = Object.entries(values).flatMap(([name, value]) =>
    [value ?? []].flat().map((each) => ({ name, value: String(each) })),
  );
  return { origin, edits };
}

export function listEntries(value: string): string[] {
  return value
    .split(',')
    .map((entry) => entry.trim())
    .filter(Boolean);
}

function addToList(earlier: Flag | undefined, flag: Flag): Flag {
  const entries = [...listEntries(earlier?.value ?? ''), ...listEntries(flag.value)];
  const byKey = new Map(entries.map((entry) => [entry.split('=')[0], entry]));
  const origins = new Set([...(earlier?.origins ?? []), ...flag.origins]);
  return { name: flag.name, value: [...byKey.values()].join(','), origins: [...origins] };
}

function dropFromList(flags: Map<string, Flag[]>, name: string, unwanted: string[]): void {
  const [list] = flags.get(name) ?? [];
  if (!list) return;
  const rest = listEntries(list.value).filter((entry) => !unwanted.includes(entry));
  flags.set(name, rest.length > 0 ? [{ ...list, value: rest.join(',') }] : []);
}

function applyLayer(flags: Map<string, Flag[]>, { origin, edits }: FlagLayer): void {
  for (const { name, value } of edits) {
    const earlier = flags.get(name) ?? [];
    if (value === null || (value === '' && LISTS.has(name))) {
      flags.delete(name);
      continue;
    }
    const flag = { name, value, origins: [origin] };
    if (LISTS.has(name)) {
      flags.set(name, [addToList(earlier[0], flag)]);
      dropFromList(flags, OPPOSITE.get(name) ?? '', listEntries(value));
      continue;
    }
    // Repeats within a source are all passed on. The program knows whether they add up or the last one wins.
    const others = earlier.filter((each) => each.value !== value);
    const repeats = others.filter((each) => each.origins.includes(origin));
    const kept = KEPT.has(name) ? others.filter((each) => !repeats.includes(each)) : [];
    flags.set(name, [...repeats, flag, ...kept]);
  }
}

/** Later layers win. The result is sorted by name, so that equal input restarts nothing. */
export function mergeFlags(layers: readonly FlagLayer[]): Flag[] {
  const flags = new Map<string, Flag[]>();
  for (const layer of layers) applyLayer(flags, layer);
  return [...flags.keys()].sort().flatMap((name) => flags.get(name) ?? []);
}

/** The value that a program takes for a flag that does not add up. */
export function flagValue(flags: readonly Flag[], name: string): string | undefined {
  return flags.findLast((flag) => flag.name === name)?.value;
}
