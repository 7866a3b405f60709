// Lets a Kubernetes charm be refreshed over the Python charm of the same name. Until the operator runs `adopt`, the
// unit's settings are UNADOPTED and its services are left alone. Adopting is then a change of settings like any other.
import { blocked, combine, type ActionResults, type Plan, type Stop } from 'charmkit';
import { unpackCniResource } from '../kube-node/cni-resource.js';
import { toPlan } from '../kube-node/parts.js';
import { adopt } from './adopt.js';
import { legacyRecord } from './legacy.js';
import { obstaclesOf } from './obstacles.js';
import { adoptedPlan, unadoptedPlan } from './plan.js';
import type { ActionContext, ObserveContext, OwnFacts, PlanContext, SettingsContext } from './types.js';
import type { TakeOverFacts, TakeOverSpec } from './types.js';
import { isUnadopted, ownSettings, UNADOPTED, type Unadopted } from './unadopted.js';
import { addonsSwitchedOn, endpointsInUse, optionsInUse } from './unsupported.js';

/** The functions to give to `defineCharm`. */
export interface TakeOver<D, F, S> {
  observe(context: ObserveContext<D>): Promise<F & TakeOverFacts<S>>;
  settings(input: SettingsContext<D, F & TakeOverFacts<S>>, previous?: S | Unadopted): S | Unadopted | Stop;
  inherited(facts: F & TakeOverFacts<S>): Unadopted | undefined;
  plan(input: PlanContext<D, F & TakeOverFacts<S>, S | Unadopted>): Plan<D>;
  adopt(context: ActionContext<D, F, S>, params: { 'dry-run': boolean }): Promise<ActionResults | Stop>;
  onUpgradeCharm(context: ActionContext<D, F, S>): Promise<void>;
}

export function defineTakeOver<D, F extends OwnFacts, S extends object>(
  spec: TakeOverSpec<D, F, S>,
): TakeOver<D, F, S> {
  const { unsupported } = spec;

  const observe: TakeOver<D, F, S>['observe'] = async (context) => {
    const facts = await spec.observe(context);
    const candidate: TakeOverFacts<S>['candidate'] = () => {
      const input = { ...context, facts };
      return { settings: spec.settings(input), obstacles: obstaclesOf(input, unsupported, spec.requiredEndpoints) };
    };
    return { ...facts, candidate, addonsSwitchedOn: addonsSwitchedOn(unsupported, context.config) };
  };

  const settings: TakeOver<D, F, S>['settings'] = (input, previous) => {
    const { facts, config, unit, state, appState } = input;
    const awaitsAdoption = previous ? isUnadopted(previous) : facts.origin.legacy !== undefined;
    if (!awaitsAdoption) {
      const [refusal] = optionsInUse(unsupported, config, unit.application, appState.adoption);
      return refusal === undefined ? spec.settings(input, ownSettings(previous)) : blocked(refusal);
    }
    if (!appState.adoption || appState.adoption.at === state.withdrawnApproval) return UNADOPTED;
    const { settings: wanted, obstacles } = facts.candidate();
    return obstacles[0] === undefined ? wanted : blocked(obstacles[0]);
  };

  const plan: TakeOver<D, F, S>['plan'] = (input) => {
    const { settings: wanted, facts, unit } = input;
    if (isUnadopted(wanted)) return unadoptedPlan(input, spec);
    const [applied, agreed] = [ownSettings<S>(input.applied), ownSettings<S>(input.agreed)];
    const own = { ...input, settings: wanted, applied: applied ?? wanted, agreed: agreed ?? wanted };
    const { inherited } = facts.origin;
    const absent = inherited ? [] : facts.addonsSwitchedOn;
    return combine<D>(
      { blocked: endpointsInUse(unsupported, input.relations, unit.application) },
      inherited ? adoptedPlan(own, spec, applied ? 'adopted' : 'adopting') : toPlan(spec.plan(own)),
      absent.length > 0 ? { message: `not installed by this charm: ${absent.join(', ')}` } : {},
    );
  };

  const onUpgradeCharm: TakeOver<D, F, S>['onUpgradeCharm'] = async (context) => {
    const { legacy } = context.facts.origin;
    // Until it is adopted, a machine keeps the plugins that the Python charm left.
    if (!legacy || ownSettings(context.settings)) await unpackCniResource(context);
    if (!legacy || legacy.missing.length > 0 || context.settings !== undefined) return;
    legacyRecord.write(context.machine, spec.completeRecord?.(context, legacy) ?? legacy);
    // An approval from before the operator went back to the Python charm does not cover this take-over.
    const { adoption } = context.appState;
    if (!adoption || !context.unit.leader) return;
    context.setAppState({ adoption: undefined });
    context.setState({ withdrawnApproval: adoption.at });
  };

  return {
    observe,
    settings,
    inherited: (facts) => (facts.origin.legacy ? UNADOPTED : undefined),
    plan,
    adopt: (context, params) =>
      adopt(context, params['dry-run'], spec, (wanted) =>
        plan({ ...context, settings: wanted, applied: UNADOPTED, agreed: UNADOPTED }),
      ),
    onUpgradeCharm,
  };
}
