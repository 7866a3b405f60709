import { isTooDeep, MAX_DEPTH } from '../plan/depth.js';
import { canonicalJson } from '../plan/digest.js';
import type { Publication, PublishOptions } from '../plan/plan.js';
import { schema, validator, type Schema, type Validator } from '../plan/schema.js';

interface Codec<T> {
  /** May throw on text that it cannot read. */
  decode(text: string): unknown;
  encode(value: T): string;
}

/** One key of a databag: how its text becomes a value, and back. */
export interface Field<T = unknown> {
  read(text: string): { value?: unknown; problem?: string };
  encode(value: T): string;
  readonly validate: Validator;
  readonly secret: boolean;
}

interface FieldOptions {
  /** Keeps the value out of logs, status and action output. */
  secret?: boolean;
}

function custom<T>(accepted: Schema<T>, { decode, encode, secret = false }: Codec<T> & FieldOptions): Field<T> {
  const validate = validator(accepted);
  function read(text: string): ReturnType<Field['read']> {
    let value: unknown;
    try {
      value = decode(text);
    } catch {
      return { problem: 'cannot be read' };
    }
    if (isTooDeep(value)) return { problem: `is nested more than ${MAX_DEPTH} levels deep` };
    const problem = validate(value)[0];
    return { value, problem: problem && `is invalid: ${problem}` };
  }
  return { read, encode, validate, secret };
}

export const field = {
  /** Plain text. Juju drops a key whose text is empty. */
  text: <T extends string = string>(accepted?: Schema<T>, options?: FieldOptions): Field<T> =>
    custom(accepted ?? (schema.string() as Schema<T>), { decode: (text) => text, encode: (text) => text, ...options }),
  /** JSON text, with sorted keys. */
  json: <T>(accepted: Schema<T>, options?: FieldOptions): Field<T> =>
    custom(accepted, { decode: (text) => JSON.parse(text) as unknown, encode: canonicalJson, ...options }),
  custom,
};

export type Fields = Record<string, Field>;

/** The keys that one side of a relation writes. */
export interface Side {
  unit?: Fields;
  app?: Fields;
}

export interface Interface {
  name: string;
  provider: Side;
  requirer: Side;
}

/** A wire format. A peer relation uses the `provider` side in both directions. */
export function defineInterface<const I extends Interface>(declared: I): I {
  return declared;
}

export interface Endpoint<I extends Interface = Interface> {
  interface: I;
  limit?: number;
  optional?: boolean;
  scope?: 'container';
  /** Keeps the remote units' bags on disk between hooks. For an endpoint with many units, whose bags hold no secret. */
  keepBags?: boolean;
}

/** The values of a bag. A key that is absent or invalid is left out. */
export type Bag<S, Part extends 'unit' | 'app'> = S extends { [P in Part]: infer F }
  ? { [K in keyof F]?: F[K] extends Field<infer T> ? T : never }
  : Record<string, never>;

export interface ReadBag<Data> {
  readonly data: Data;
  /** One line for each key that was there but invalid. */
  readonly problems: readonly string[];
  /** The bag as Juju holds it, with its own keys such as `ingress-address`. */
  readonly raw: Readonly<Record<string, string>>;
}

/** Bags are read from Juju when first used. */
export interface Relation<Ours = Side, Theirs = Side> {
  /** Such as `db:5`. */
  readonly id: string;
  /** The other application; empty if the relation has just vanished. */
  readonly application: string;
  /** The other side's units, or this unit's peers, in order of their numbers. */
  readonly units: readonly (ReadBag<Bag<Theirs, 'unit'>> & { readonly name: string })[];
  /**
   * One unit's bag, whether or not it is in `units`: this unit may not have met it yet, or it has departed.
   * Juju keeps a departed unit's bag for as long as the relation lasts. The bag of a unit that never joined is empty.
   */
  bagOf(unit: string): ReadBag<Bag<Theirs, 'unit'>>;
  /** The other application's bag, or the peers' common one. */
  readonly app: ReadBag<Bag<Theirs, 'app'>>;
  /** This unit's bag, as last committed. */
  readonly own: ReadBag<Bag<Ours, 'unit'>>;
  /** This application's bag, as last committed. Outside a peer relation, only the leader may read it. */
  readonly ownApp: ReadBag<Bag<Ours, 'app'>>;
  /** Declared keys that a given bag leaves out are withdrawn. Only the leader writes `app`. */
  publish(bags: { unit?: Bag<Ours, 'unit'>; app?: Bag<Ours, 'app'> }, options?: PublishOptions): Publication;
}
