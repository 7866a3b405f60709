// Waiting for units that say nothing. A time-out only names such a unit in the status. It never ends the unit's turn,
// because the unit may be in the middle of a restart.
import type { Decision, Group, Members } from './group.js';
import { firstUnitFor, haltOn } from './halts.js';
import { retryCommand, type Hold, type Ledger } from './protocol.js';
import { isSkipped } from './skips.js';
import { isQuiet, isUnsure } from './unit-state.js';

export const SILENCE_SECONDS = 600;
export const IN_TIME = `in ${SILENCE_SECONDS / 60} minutes`;
/** The leader hears of each unit in a hook of its own, so the last of a large batch may only be waiting to be heard. */
const BACKLOG_SECONDS_PER_UNIT = 2;
/** No hook tells when a departed unit's removal is complete, so the leader asks this often. */
const POLL_SECONDS = { inTime: 15, overdue: 60 };
const MEMBERS_KEPT = 50;

export const stuckOn = (unit: string, why: string): Hold => ({
  cause: 'stuck',
  message: `rollout stopped: ${unit} ${why}; if it is gone for good: ${retryCommand(unit)} skip=${unit}`,
});

const secondsLeft = (since: number, now: number): number => SILENCE_SECONDS - (now - since) / 1000;

/** Waits for the units of the batch that have not ended their turns. */
export function awaitBatch(ledger: Ledger, outstanding: string[], group: Group): Decision {
  const backlog = (Object.keys(ledger.batch?.grants ?? {}).length - 1) * BACKLOG_SECONDS_PER_UNIT;
  const soak = Math.max(...outstanding.map((unit) => group.reports.get(unit)?.soakSeconds ?? 0));
  const remaining = secondsLeft(ledger.grantedAt, group.now) + backlog + soak;
  const departing = outstanding.some((unit) => !group.reports.has(unit));
  if (remaining > 0) return { ledger, rolling: true, wakeSeconds: departing ? POLL_SECONDS.inTime : remaining };
  ledger.hold = stuckOn(outstanding[0] as string, `has not ended its turn ${IN_TIME}`);
  return { ledger, rolling: false, wakeSeconds: departing ? POLL_SECONDS.overdue : undefined };
}

/** Waits for a unit that a new leader has not met yet, or that is on its way out. It may be down, or may have failed. */
export function awaitUnheard(ledger: Ledger, members: Members, group: Group): Decision | undefined {
  const unit = ledger.members?.find(
    (name) => !group.reports.has(name) && !isSkipped(ledger, name) && !group.isGone(name),
  );
  if (unit === undefined) {
    ledger.members = [...members.keys()].filter((name) => members.get(name)?.installed).slice(0, MEMBERS_KEPT);
    return undefined;
  }
  ledger.awaitingSince ??= group.now;
  const isOverdue = secondsLeft(ledger.awaitingSince, group.now) <= 0;
  if (isOverdue) ledger.hold = stuckOn(unit, `has not been heard from ${IN_TIME}`);
  return { ledger, rolling: true, wakeSeconds: isOverdue ? POLL_SECONDS.overdue : POLL_SECONDS.inTime };
}

/** The unit on which a change must start after a failure, if it is quiet while others ask for that change. */
function quietFirstUnit(ledger: Ledger, members: Members): string | undefined {
  for (const [unit, { change }] of members) {
    if (change === undefined || haltOn(ledger, members, unit, change).kind !== 'wait') continue;
    const first = firstUnitFor(ledger, members, change) as string;
    if (isQuiet(members.get(first))) return first;
  }
  return undefined;
}

/** A quiet unit that lacks the change which others have applied. */
function quietStraggler({ history }: Ledger, members: Members): string | undefined {
  const { id, outcome } = history.at(-1) ?? {};
  const hasBegun = [...members.values()].some(({ applied, wanted }) => applied === id && wanted === id);
  if (outcome !== 'rolling out' || !hasBegun) return undefined;
  return [...members].find(([, report]) => isQuiet(report) && report.applied !== id)?.[0];
}

/** A unit that is unsure of its last change, while others wait for its verdict. */
function unsureUnit(members: Members): string | undefined {
  const isAwaited = [...members.values()].some((report) => report.change !== undefined && !isUnsure(report));
  return isAwaited ? [...members].find(([, report]) => isUnsure(report))?.[0] : undefined;
}

/** Waits for a unit that should speak next. Gives the hold once it is overdue, and until then the time left. */
export function awaitRequest(ledger: Ledger, members: Members, now: number): { hold?: Hold; wakeSeconds?: number } {
  const unsure = unsureUnit(members);
  const first = unsure ?? quietFirstUnit(ledger, members);
  ledger.awaitingSince = first === undefined ? undefined : (ledger.awaitingSince ?? now);
  const unit = first ?? quietStraggler(ledger, members);
  if (unit === undefined) return {};
  const remaining = secondsLeft(ledger.awaitingSince ?? ledger.grantedAt, now);
  const lapse = unsure ? 'has not told whether its change did harm' : 'has not asked for its turn';
  return remaining > 0 ? { wakeSeconds: remaining } : { hold: stuckOn(unit, `${lapse} ${IN_TIME}`) };
}
