import { blocked, isStop, schema, type ActionResults, type Plan, type Stop } from 'charmkit';
import type { NodeSettings } from '../kube-node/settings.js';
import { inspect } from './plan.js';
import { isHeld, type Handling, type Role, type TakeOver } from './types.js';
import { keptAddons } from './unsupported.js';

export const adoptDeclaration = {
  description:
    'After a refresh from the Python charm. On the leader: rolls out, in turns, whatever differs from what that ' +
    'charm left. See docs/how-to/migrate-from-python.md.',
  params: {
    'dry-run': schema.boolean({ description: 'Show what differs on this unit, and change nothing.', default: false }),
  },
};

const listed = (items: readonly string[]): string => items.join(', ') || 'none';

export async function adopt(
  context: Handling,
  dryRun: boolean,
  role: Role,
  planFor: (settings: NodeSettings) => Plan<TakeOver>,
): Promise<ActionResults | Stop> {
  const { unit, facts, appState, machine } = context;
  const { legacy } = facts.origin;
  const leader = `${unit.application}/leader`;
  if (appState.adoption && !(dryRun && legacy && isHeld(context.settings))) {
    return { result: `already adopted, so nothing was done; see: juju run ${leader} rollout-status` };
  }
  if (!legacy) return blocked('no Python charm set this machine up, so there is nothing to adopt');
  if (!dryRun && !unit.leader) return blocked(`only the leader can approve; run: juju run ${leader} adopt`);

  const refusal = (reasons: readonly string[]): Stop => blocked(`cannot adopt:\n${reasons.join('\n')}`);
  const { settings, obstacles } = facts.candidate();
  if (isStop(settings)) return refusal([...obstacles, settings.message]);
  if (obstacles.length > 0) return refusal(obstacles);
  const plan = planFor(settings);
  const problems = [...(await inspect(machine, role, legacy, plan)), ...(plan.waiting ?? [])];
  if (problems.length > 0) return refusal([...problems, ...(plan.blocked ?? [])]);

  const { diff, restarts } = await context.differences(settings);
  const adoption = { at: machine.now(), ...keptAddons(role.unsupported, context.config) };
  if (!dryRun) {
    context.setAppState({ adoption });
    role.approve?.(context, settings);
  }
  return {
    result: dryRun ? 'nothing was changed' : `approved; follow it with: juju run ${leader} rollout-status`,
    differences: diff,
    restarts: listed(restarts),
    'unmanaged-addons': listed(adoption.addons),
    warnings: plan.blocked?.join('\n') || undefined,
  };
}
