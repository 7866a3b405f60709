import { blocked, isStop, type ActionResults, type Plan, type Stop } from 'charmkit';
import { inspect } from './plan.js';
import type { ActionContext, OwnFacts, TakeOverSpec } from './types.js';
import { isUnadopted } from './unadopted.js';
import { keptAddons } from './unsupported.js';

const listed = (items: readonly string[]): string => items.join(', ') || 'none';

export async function adopt<D, F extends OwnFacts, S extends object>(
  context: ActionContext<D, F, S>,
  dryRun: boolean,
  spec: TakeOverSpec<D, F, S>,
  planFor: (settings: S) => Plan<D>,
): Promise<ActionResults | Stop> {
  const { unit, facts, appState, machine } = context;
  const { legacy } = facts.origin;
  const leader = `${unit.application}/leader`;
  if (appState.adoption && !(dryRun && legacy && isUnadopted(context.settings))) {
    return { result: `already adopted, so nothing was done; see: juju run ${leader} rollout-status` };
  }
  if (!legacy) return blocked('no Python charm set this machine up, so there is nothing to adopt');
  if (!dryRun && !unit.leader) return blocked(`only the leader can approve; run: juju run ${leader} adopt`);

  const refusal = (reasons: readonly string[]): Stop => blocked(`cannot adopt:\n${reasons.join('\n')}`);
  const { settings, obstacles } = facts.candidate();
  if (isStop(settings)) return refusal([...obstacles, settings.message]);
  if (obstacles.length > 0) return refusal(obstacles);
  const plan = planFor(settings);
  const problems = [...(await inspect(machine, spec, legacy, plan)), ...(plan.waiting ?? [])];
  if (problems.length > 0) return refusal([...problems, ...(plan.blocked ?? [])]);

  const { diff, restarts } = await context.differences(settings);
  const adoption = { at: machine.now(), ...keptAddons(spec.unsupported, context.config) };
  if (!dryRun) {
    context.setAppState({ adoption });
    spec.onApproval?.(context, settings);
  }
  return {
    result: dryRun ? 'nothing was changed' : `approved; follow it with: juju run ${leader} rollout-status`,
    differences: diff,
    restarts: listed(restarts),
    'unmanaged-addons': listed(adoption.addons),
    warnings: plan.blocked?.join('\n') || undefined,
  };
}
