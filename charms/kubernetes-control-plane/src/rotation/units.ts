// Which units a rotation waits for. Each unit tells its stamp once its programs run with a phase's credentials.
import type { Context } from 'charmkit';
import { NODES_GROUP } from '../../../shared/kubernetes/tokens.js';
import { secretLabel } from '../clients/roster.js';
import type { ControlPlane } from '../declaration.js';
import { isLeaving } from '../leaving.js';
import type { Order } from './credentials.js';
import { involvesWorkers } from './stages.js';

/** Undefined for a unit that is not set up yet, is being removed, or runs a charm that knows no rotation. */
export type Stamps = Map<string, string | undefined>;

/** The goal state has the units that this leader has not heard from, and those that are on their way out. */
function workerStamps(
  { relations, secretUri }: Context<ControlPlane>,
  goals: Record<string, { status: string }>,
): Stamps {
  const stamps: Stamps = new Map();
  for (const [unit, { status }] of Object.entries(goals))
    if (unit.includes('/') && (isLeaving(status) || secretUri(secretLabel(unit)))) stamps.set(unit, undefined);
  for (const { name, data } of relations['kube-control'].flatMap(({ units }) => units)) {
    if (data.auth_group === NODES_GROUP) stamps.set(name, data.rotation);
    else if (data.auth_group !== undefined) stamps.delete(name);
  }
  return stamps;
}

/** By unit, for all that hold any of these credentials. */
export function stampsOf(context: Context<ControlPlane>, order: Pick<Order, 'what'>): Stamps {
  const { units, relations } = context.goalState();
  const peers = new Map(context.relations.peer[0]?.units.map(({ name, data }) => [name, data.rotation]));
  peers.set(context.unit.name, context.state.rotationStamp);
  return new Map([
    ...Object.keys(units).map((unit) => [unit, peers.get(unit)] as const),
    ...(involvesWorkers(order) ? workerStamps(context, relations['kube-control'] ?? {}) : []),
  ]);
}

/** Why no rotation can begin, if some unit could not take part in it. */
export function absentee(stamps: Stamps, skip: readonly string[]): string | undefined {
  const [unit] = [...stamps].find(([name, stamp]) => stamp === undefined && !skip.includes(name)) ?? [];
  return unit && `${unit} is being set up or removed, or runs an earlier charm; wait for it, or refresh it`;
}
