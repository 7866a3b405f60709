// Decides whose turn it is, from the last ledger and the units' reports. It is pure.
import { chooseBatch, type Candidate, type Choice } from './batch.js';
import type { Decision, Group, Members } from './group.js';
import { updateHalt } from './halts.js';
import { recordAgreement, recordStart } from './history.js';
import { yieldToEarlier } from './order.js';
import { notePassed } from './proof.js';
import { tokenOf, type Ledger } from './protocol.js';
import { sortRequests } from './requests.js';
import { awaitBatch, awaitRequest, awaitUnheard, SILENCE_SECONDS, stuckOn } from './silence.js';
import { applySkips, isSkipped, membersOf } from './skips.js';
import { asksForTurn, needsOperator, turnOrderOf } from './unit-state.js';

/** Each batch wakes every unit, so a small one waits this long for units that have not heard of the change. */
const GATHER_SECONDS = 10;

type Batch = Exclude<Choice, { kind: 'no room' }>;

const isChange = ({ id, report }: Candidate): boolean => id === report.change;

/** Ends the batch once each of its units has answered or gone, and gives those that have not. */
function settleBatch(ledger: Ledger, members: Members, group: Group): string[] {
  if (!ledger.batch) return [];
  const token = tokenOf(group.relation, ledger);
  const granted = Object.keys(ledger.batch.grants);
  const outstanding = granted.filter((unit) => {
    if (isSkipped(ledger, unit)) return false;
    return members.has(unit) ? members.get(unit)?.lastTurn?.token !== token : !group.isGone(unit);
  });
  if (outstanding.length > 0) return outstanding;

  const passed = granted.flatMap((unit) => members.get(unit)?.lastTurn ?? []).filter(({ ok }) => ok);
  if (!ledger.batch.cancelled) for (const turn of passed) notePassed(ledger, members, turn);
  delete ledger.batch;
  return [];
}

/** How much longer a batch that is not full should wait for more units. */
function secondsToGather(batch: Batch, ledger: Ledger, members: Members, now: number): number {
  const first = batch.units[0] as Candidate;
  if (batch.kind !== 'batch' || batch.units.length === batch.room || !isChange(first)) return 0;
  const someoneHasNotHeard = [...members.values()].some((each) => each.wanted !== first.id && !needsOperator(each));
  return someoneHasNotHeard ? GATHER_SECONDS - (now - ledger.grantedAt) / 1000 : 0;
}

function grant({ units }: Batch, ledger: Ledger, members: Members, { now, date }: Group): void {
  const first = units[0] as Candidate;
  if (isChange(first)) recordStart(ledger, first.id, date);
  ledger.attempt += 1;
  ledger.grantedAt = now;
  const grants = Object.fromEntries(units.map(({ unit, id }) => [unit, id]));
  const downElsewhere = [...members].flatMap(([unit, { down = [] }]) => (unit in grants ? [] : down));
  const scarce = first.report.down && downElsewhere.length > 0 ? [...new Set(downElsewhere)] : undefined;
  const isOrdered = !first.report.down && [...members.values()].some(({ order }) => order !== undefined);
  const longDown = units.every(({ report }) => report.longDown) || undefined;
  ledger.batch = { grants, scarce, longDown, order: isOrdered ? turnOrderOf(first.report) : undefined };
}

/** A turn is taken back only by its unit's own word, its removal, or the operator. */
export function coordinate(previous: Ledger, group: Group): Decision {
  const ledger = JSON.parse(JSON.stringify({ ...previous, hold: undefined, yieldingSince: undefined })) as Ledger;
  // An earlier leader's clock may have been ahead of this one's.
  ledger.grantedAt = Math.min(ledger.grantedAt, group.now);
  ledger.awaitingSince &&= Math.min(ledger.awaitingSince, group.now);
  applySkips(ledger, group.reports, group.skips);
  const members = membersOf(ledger, group.reports);
  const reports = [...members.values()];
  updateHalt(ledger, members, group);
  const outstanding = settleBatch(ledger, members, group);
  if (outstanding.length > 0) return awaitBatch(ledger, outstanding, group);
  const unheard = awaitUnheard(ledger, members, group);
  if (unheard) return unheard;
  recordAgreement(ledger, reports, group.date);

  const silence = awaitRequest(ledger, members, group.now);
  const { candidates, holds } = sortRequests(ledger, members, group.gate, silence.hold);
  if (candidates.length === 0) {
    ledger.hold = silence.hold ?? holds[0];
    // The next wave, even of the same repair, gets a canary of its own.
    if (reports.every((report) => report.applied === ledger.agreed && !asksForTurn(report))) ledger.proven = [];
    return { ledger, rolling: false, wakeSeconds: silence.wakeSeconds };
  }

  const choice = chooseBatch(candidates, members, ledger);
  if (choice.kind === 'no room') {
    const down = [...members].find(([, report]) => report.down)?.[0];
    if (down) ledger.hold = stuckOn(down, 'is unhealthy');
    return { ledger, rolling: !down };
  }
  const wait = { now: group.now, since: previous.yieldingSince };
  const yielding = choice.kind !== 'recovery' && yieldToEarlier(choice.units[0] as Candidate, ledger, members, wait);
  if (yielding) return yielding;
  const gathering = secondsToGather(choice, ledger, members, group.now);
  if (gathering > 0) return { ledger, rolling: true, wakeSeconds: gathering };
  grant(choice, ledger, members, group);
  return { ledger, rolling: true, wakeSeconds: SILENCE_SECONDS };
}
