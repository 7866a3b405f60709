import { schema, type HandlerContext, type Plan, type PlanInput, type Probe, type Stop } from 'charmkit';
import type { Component } from '../kubernetes/flags/index.js';
import type { NodeDeclaration } from '../kube-node/declaration.js';
import type { NodeFacts, NodeSettings } from '../kube-node/settings.js';
import type { Legacy, Origin, takeOverAppState } from './legacy.js';
import type { Unsupported } from './unsupported.js';

export const takeOverState = {
  /** The time of an approval that this unit has withdrawn, which `appState` shows until that hook is committed. */
  withdrawnApproval: schema.integer(),
};

export type TakeOver = NodeDeclaration & { state: typeof takeOverState; appState: typeof takeOverAppState };

/** The settings of a unit that runs as the Python charm left it. */
export const HELD = { takeOver: 'held' } as const;
export type Held = typeof HELD;

export const isHeld = (settings: NodeSettings | Held | undefined): settings is Held =>
  settings !== undefined && 'takeOver' in settings;

export interface OwnFacts extends NodeFacts {
  origin: Origin;
}

export interface Facts extends OwnFacts {
  /** Of the Python charm's add-ons, which this charm does not install. */
  addonsSwitchedOn: string[];
  /** The settings that adopting would roll out, or all that stands in the way. */
  candidate(): { settings: NodeSettings | Stop; obstacles: string[] };
}

export type Input = PlanInput<TakeOver, OwnFacts, NodeSettings>;
export type Handling = HandlerContext<TakeOver, Facts, NodeSettings | Held>;

/** What differs between the two charms. */
export interface Role<D = TakeOver, F = OwnFacts, S = NodeSettings> {
  unsupported: Unsupported;
  components: readonly Component[];
  /** Endpoints that the Python charm cannot run without. */
  needs: readonly string[];
  /** Endpoints on which the unit asks for what it will need, while it is held. */
  asksOn: readonly string[];
  /** What takes the place of the Python charm's own programs at once. */
  standIn?(legacy: Legacy, facts: F): Plan<D>;
  health(legacy: Legacy): Probe;
  /** The charm's plan, for an application that was taken over. `adopting` is true until this unit's turn has ended. */
  plan(input: PlanInput<D, F, S>, own: (input: PlanInput<D, F, S>) => Plan<D>, adopting: boolean): Plan<D>;
  /** Completes the record from what only a hook's own tools can read. */
  complete?(context: HandlerContext<D, F, unknown>, legacy: Legacy): Legacy;
  /** Runs on the leader, as it approves. */
  approve?(context: HandlerContext<D, F, unknown>, settings: S): void;
}
