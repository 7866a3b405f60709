import { CharmError } from './mistake.js';
import { schema, type Schema, type Shape, type Validator } from './schema.js';

/** Far above any real use, and far below what would overflow the stack. */
const MAX_DEPTH = 200;

/** Stored data is from a later release. The unit blocks and touches nothing. */
export class NewerFormatError extends CharmError {
  override name = 'NewerFormatError';

  constructor(what: string, found: number, known: number) {
    super(
      `${what} has format version ${found}, but this revision of the charm knows only up to ${known}; ` +
        'nothing was changed; go back to the newer revision with juju refresh',
    );
  }
}

/** An object of a stored format. A later release may add keys to it. */
export const openObject = (shape: Shape): Schema<unknown, false> =>
  schema.object(shape, { additionalProperties: true });

function nestsTooDeep(value: unknown, depth = 0): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth > MAX_DEPTH || Object.values(value).some((inner) => nestsTooDeep(inner, depth + 1));
}

/** Gives the object in a JSON text, if it has a version. */
export function parseStored(text: string | undefined): { version: number } | undefined {
  if (!text) return undefined;
  try {
    const stored = JSON.parse(text) as { version?: unknown } | null;
    return Number.isInteger(stored?.version) && !nestsTooDeep(stored) ? (stored as { version: number }) : undefined;
  } catch {
    return undefined;
  }
}

/** Reads JSON that carries its format's `version`. Text that is damaged reads as absent. */
export function parseVersioned<T extends { version: number }>(
  text: string | undefined,
  what: string,
  known: T['version'],
  validate?: Validator,
): T | undefined {
  const stored = parseStored(text);
  if (stored && stored.version > known) throw new NewerFormatError(what, stored.version, known);
  return !stored || validate?.(stored).length ? undefined : (stored as T);
}
