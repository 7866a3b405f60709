import { closest, distance } from 'fastest-levenshtein';

/** Begins the status of a unit whose charm has a mistake. The test kit throws when it sees this. */
export const MISTAKE = 'mistake in the charm: ';

/** The charm cannot go on with what it has. The unit blocks with the message, and no hook fails. */
export class CharmError extends Error {}

/** An error that only the charm's author can put right, such as a misspelt key in a plan. */
export class Mistake extends CharmError {
  override name = 'Mistake';

  constructor(message: string) {
    super(MISTAKE + message);
  }
}

/** The known name that `name` is most likely a misspelling of. */
export function nearest(name: string, known: readonly string[]): string | undefined {
  if (known.length === 0) return undefined;
  const match = closest(name, known);
  return distance(name, match) <= name.length / 2 || match.includes(name) ? match : undefined;
}

/** Throws unless `name` is one of the `known` ones. `complaint` says what is wrong with it. */
export function checkKnown(name: string, known: readonly string[], complaint: () => string): void {
  if (known.includes(name)) return;
  const match = nearest(name, known);
  throw new Mistake(match === undefined ? complaint() : `${complaint()}; the nearest is ${match}`);
}

/** Lists every key of a type. The compiler refuses a list that lacks one or has another. */
export const keysOf = <T>(keys: Record<keyof T, true>): string[] => Object.keys(keys);

export function checkKeys(what: string, value: object, known: readonly string[]): void {
  for (const key in value) checkKnown(key, known, () => `${what} has the unknown key ${key}`);
}

export function checkUnique(kind: string, names: readonly string[]): void {
  if (new Set(names).size === names.length) return;
  const twice = names.find((name, index) => names.indexOf(name) < index);
  throw new Mistake(`the ${kind} "${twice}" is declared twice; keep one, or rename one`);
}
