// What an operator sees of the load balancers, and can do to them.
import { blocked, type ActionResults, type Stop } from 'charmkit';
import type { StepContext, ReadContext } from '../declaration.js';
import { namesDigest } from '../names.js';
import { titleOf } from './orders.js';

export function balancerNotes({ appState, unit }: ReadContext): string[] {
  const left = Object.values(appState.balancers ?? {}).flatMap((record) =>
    record.leftIn ? [`${titleOf(record)} is still in subnet ${record.leftIn}`] : [],
  );
  if (left.length === 0) return [];
  return [`${left.join(', ')} (for a new address, run: juju run ${unit.application}/leader move-load-balancers)`];
}

/**
 * Records that the load balancers are to move to the subnet that the options name now. A step of the leader moves them.
 */
export function moveBalancers(context: StepContext): ActionResults | Stop {
  const { unit, appState } = context;
  if (!unit.leader) {
    return blocked(`only the leader can move them; run: juju run ${unit.application}/leader move-load-balancers`);
  }
  const balancers = structuredClone(appState.balancers ?? {});
  const left = Object.values(balancers).filter(({ leftIn }) => leftIn !== undefined);
  if (left.length === 0 || !appState.network) return { moving: 'none' };
  for (const record of left) record.moveTo = namesDigest(appState.network.names);
  context.setAppState({ balancers });
  return { moving: left.map(titleOf).join('\n'), subnet: appState.network.names.subnetName };
}
