const STOP = Symbol.for('charmkit.stop');

/** Why something did not go ahead. `waiting` passes by itself; `blocked` needs an operator. */
export interface Stop {
  readonly [STOP]: true;
  readonly kind: 'waiting' | 'blocked';
  readonly message: string;
  /** When to try again without being asked. */
  readonly retrySeconds?: number;
}

/** Tools that wait for a model to settle look for this: such a unit will not move until an operator acts. */
export const HELD = 'held: ';

export function waiting(message: string, retrySeconds?: number): Stop {
  return { [STOP]: true, kind: 'waiting', message, retrySeconds };
}

export function blocked(message: string, retrySeconds?: number): Stop {
  return { [STOP]: true, kind: 'blocked', message, retrySeconds };
}

export function isStop(value: unknown): value is Stop {
  return typeof value === 'object' && value !== null && STOP in value;
}

/**
 * Gives the values as one object, or the first of them that is a `Stop`.
 *
 * @example
 * settings: ({ config }) => allOf({ port: readPort(config), name: readName(config) })
 */
export function allOf<T extends object>(values: T): { [K in keyof T]: Exclude<T[K], Stop> } | Stop {
  return Object.values(values).find(isStop) ?? (values as { [K in keyof T]: Exclude<T[K], Stop> });
}

export interface Refusal {
  option: string;
  /** Leave it out for a secret. */
  value?: unknown;
  /** Follows "but": "a port is a whole number from 1 to 65535". */
  rule: string;
  remedy: string;
}

/** Refuses an option's value, in the one form that every refusal takes. */
export function refuse({ option, value, rule, remedy }: Refusal): Stop {
  if (value === undefined) return blocked(`${option} is refused: ${rule}; ${remedy}`);
  const text = JSON.stringify(value);
  return blocked(`${option} is ${text.length > 120 ? `${text.slice(0, 117)}...` : text}, but ${rule}; ${remedy}`);
}
