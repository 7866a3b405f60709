// What the parts of all interfaces have in common.
import { combine, schema, type Context, type Machine, type Plan, type Relation, type Schema } from '../index.js';
import type { Infer, Shape, Step, Stop } from '../index.js';

type None = Record<never, never>;
type Sides = Record<'provider' | 'requirer', unknown>;

/** A relation of the interface `I`, as the side `Role` sees it. */
export type RelationAs<I extends Sides, Role extends keyof Sides> = Relation<I[Role], I[Exclude<keyof Sides, Role>]>;

/** What `plan` is given, in a charm whose endpoint `E` has relations of the type `R`. */
export type PartView<E extends string, R> = Pick<Context<None>, 'unit' | 'model' | 'secretUri'> & {
  readonly relations: Readonly<Record<NoInfer<E>, readonly R[]>>;
};

/** What `observe` is given, in such a charm. */
export type PartContext<E extends string, R> = PartView<E, R> &
  Pick<Context<None>, 'machine' | 'secrets' | 'conceal'> & {
    binding(endpoint: NoInfer<E>): Record<'address' | 'ingressAddress', string | undefined>;
  };

/** A part's share of the plan. It fits any charm's `combine`. */
export interface PartPlan extends Omit<Plan<None>, 'steps'> {
  steps?: readonly (Omit<Step<None>, 'run' | 'undo'> & {
    run(context: { machine: Machine }): Promise<Stop | void>;
  })[];
}

/** An object that may have further keys, as newer versions of the other side's library add them. */
export const openObject = <S extends Shape>(shape: S): Schema<Infer<ReturnType<typeof schema.object<S>>>, false> =>
  schema.object(shape, { additionalProperties: true });

/** The `5` of `db:5`. The data platform's libraries make default names from it. */
export const numberOf = (relation: { id: string }): string => relation.id.replace(/^.*:/, '');

export const joinParts = (plans: readonly PartPlan[]): PartPlan => combine<None>(...plans) as PartPlan;
