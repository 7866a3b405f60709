// In these types, `D` is a charm's declaration, `F` its own facts and `S` its own settings.
import type { Context, HandlerContext, Plan, PlanInput, Probe, Relations, SettingsInput, Stop } from 'charmkit';
import type { NodeDeclaration } from '../kube-node/declaration.js';
import type { Part } from '../kube-node/parts.js';
import type { NodeFacts } from '../kube-node/settings.js';
import type { Component } from '../kubernetes/flags/index.js';
import type { takeOverDeclaration } from './declaration.js';
import type { Legacy, Origin } from './legacy.js';
import type { Unadopted } from './unadopted.js';
import type { Unsupported } from './unsupported.js';

export interface OwnFacts extends NodeFacts {
  origin: Origin;
}

/** What take-over adds to a charm's facts, since a plan cannot read the options. */
export interface TakeOverFacts<S> {
  /** The Python charm's add-ons that the options ask for. This charm does not install them. */
  addonsSwitchedOn: string[];
  /** The settings that `adopt` would roll out, and all that stands in the way. */
  candidate(): { settings: S | Stop; obstacles: string[] };
}

/** The part of a declaration that take-over itself reads. Each context below serves both it and the charm. */
export type Common = NodeDeclaration & typeof takeOverDeclaration;

export type ObserveContext<D> = Context<D> & Context<Common>;
export type SettingsContext<D, F> = SettingsInput<D, F> & SettingsInput<Common, F>;
export type PlanContext<D, F, S> = PlanInput<D, F, S> & PlanInput<Common, F, S>;
export type ActionContext<D, F, S> = HandlerContext<D, F & TakeOverFacts<S>, S | Unadopted> &
  HandlerContext<Common, F & TakeOverFacts<S>, S | Unadopted>;

/** A unit is `adopting` until the turn that replaces the Python charm's files has ended. */
export type AdoptionStage = 'adopting' | 'adopted';

/** What a charm hands over in order to replace the Python charm of the same name. */
export interface TakeOverSpec<D, F, S> {
  /** These three are the charm's own functions, as they work in a new cluster. */
  observe(context: Context<D>): Promise<F>;
  settings(input: SettingsInput<D, F>, previous?: S): S | Stop;
  plan(input: PlanInput<D, F, S>): Part<D>;

  unsupported: Unsupported;
  /** The programs that the Python charm has left running. */
  components: readonly Component[];
  /** The endpoints that the Python charm cannot run without. */
  requiredEndpoints: readonly (keyof Relations<D> & string)[];
  /** Checks the services as the Python charm left them. */
  health(legacy: Legacy): Probe;
  /** The charm's plan in an application that was taken over. */
  adoptedPlan(input: PlanInput<D, F, S>, stage: AdoptionStage): Part<D>;
  /** What must replace the Python charm's own programs at once, without waiting for `adopt`. */
  replacements?(legacy: Legacy, facts: F): Plan<D>;
  /** Adds to the record what can be read only with hook tools. */
  completeRecord?(context: Pick<HandlerContext<D, F, S>, 'relations' | 'tools'>, legacy: Legacy): Legacy;
  /** Runs on the leader when `adopt` is approved. */
  onApproval?(context: Pick<HandlerContext<D, F, S>, 'setAppState'>, settings: S): void;
}
