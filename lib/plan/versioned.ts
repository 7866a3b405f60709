import { CharmError } from './mistake.js';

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

/** Reads JSON that carries its format's `version`. */
export function parseVersioned<T extends { version: number }>(
  text: string | undefined,
  what: string,
  known: T['version'],
): T | undefined {
  if (text === undefined || text === '') return undefined;
  const stored = JSON.parse(text) as T;
  if (stored.version > known) throw new NewerFormatError(what, stored.version, known);
  return stored;
}
