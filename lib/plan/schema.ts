import { declared, type CompiledSchema, type JsonSchema } from './compiler-options.js';
import { compileSchema } from './compilers.js';

/** A JSON Schema that carries the TypeScript type of the values it accepts. */
export interface Schema<T = unknown, Optional extends boolean = boolean> {
  readonly json: JsonSchema;
  readonly optional: Optional;
  /** For inference only; never set. */
  readonly type?: [T];
}

export type Infer<S> = S extends Schema<infer T> ? T : never;
export type Shape = Record<string, Schema>;

type OptionalKeys<S extends Shape> = { [K in keyof S]: S[K]['optional'] extends true ? K : never }[keyof S];
type Flat<T> = { [K in keyof T]: T[K] };
export type InferShape<S extends Shape> = Flat<
  { [K in Exclude<keyof S, OptionalKeys<S>>]: Infer<S[K]> } & { [K in OptionalKeys<S>]?: Infer<S[K]> }
>;

const of = <T>(json: JsonSchema): Schema<T, false> => ({ json, optional: false });

/** Each builder's last argument holds further JSON Schema keywords: `pattern`, `minimum`, `description`, `default`. */
export const schema = {
  string: (more?: JsonSchema): Schema<string, false> => of({ type: 'string', ...more }),
  integer: (more?: JsonSchema): Schema<number, false> => of({ type: 'integer', ...more }),
  number: (more?: JsonSchema): Schema<number, false> => of({ type: 'number', ...more }),
  boolean: (more?: JsonSchema): Schema<boolean, false> => of({ type: 'boolean', ...more }),
  unknown: (more?: JsonSchema): Schema<unknown, false> => of({ ...more }),
  oneOf: <const T extends string | number | boolean>(values: readonly T[], more?: JsonSchema): Schema<T, false> =>
    of({ enum: values, ...more }),
  array: <T>(item: Schema<T>, more?: JsonSchema): Schema<T[], false> =>
    of({ type: 'array', items: item.json, ...more }),
  record: <T>(value: Schema<T>, more?: JsonSchema): Schema<Record<string, T>, false> =>
    of({ type: 'object', additionalProperties: value.json, ...more }),
  /** Refuses unknown keys, unless given `{ additionalProperties: true }`. */
  object: <S extends Shape>(shape: S, more?: JsonSchema): Schema<InferShape<S>, false> => {
    const entries = Object.entries(shape);
    return of({
      type: 'object',
      properties: Object.fromEntries(entries.map(([key, value]) => [key, value.json])),
      required: entries.filter(([, value]) => !value.optional).map(([key]) => key),
      additionalProperties: false,
      ...more,
    });
  },
  optional: <T>(inner: Schema<T>): Schema<T, true> => ({ json: inner.json, optional: true }),
  nullable: <T>(inner: Schema<T>): Schema<T | null, false> => of({ anyOf: [inner.json, { type: 'null' }] }),
};

/** Says what is wrong with a value, by path and never quoting it. Empty when it is valid. */
export type Validator = (value: unknown) => string[];

/** Call this as the module loads, so that the packer can compile it. */
export function validator({ json }: Schema): Validator {
  declared.schemas.push(json);
  let compiled: CompiledSchema | undefined;
  return (value) => {
    compiled ??= compileSchema(json);
    if (compiled(value)) return [];
    return (compiled.errors ?? []).map(({ instancePath, keyword, message, params }) => {
      const path = instancePath.slice(1).replaceAll('/', '.');
      const rule =
        keyword === 'additionalProperties'
          ? `has the unknown key ${String(params.additionalProperty)}`
          : keyword === 'enum'
            ? `must be one of ${(params.allowedValues as unknown[]).join(', ')}`
            : message;
      return `${path} ${rule}`.trim();
    });
  };
}
