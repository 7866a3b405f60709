// Sorts the units that ask for a turn into those that may have one and those that may not.
import type { Candidate } from './batch.js';
import { blockedBy, GO, WAIT, type Clearance } from './clearance.js';
import type { Gate, Members } from './group.js';
import { haltOn } from './halts.js';
import { haltedOn, pausedHold, type Hold, type Ledger } from './protocol.js';
import { asksForTurn, isUnsure } from './unit-state.js';

export interface Requests {
  candidates: Candidate[];
  /** Why the others will get no turn until an operator acts. */
  holds: Hold[];
}

/** `silence` is given when the unit that must go first has been silent for too long. */
export function sortRequests(ledger: Ledger, members: Members, gate: Gate = () => GO, silence?: Hold): Requests {
  const failedRepairs = new Map<string, Hold>();
  let harm: Hold | undefined;
  for (const [unit, { failedRepair, harmed }] of members) {
    if (failedRepair) failedRepairs.set(failedRepair.id, haltedOn(unit, failedRepair.reason));
    if (harmed) harm ??= haltedOn(unit, harmed.reason);
  }

  const isAnyUnsure = [...members.values()].some(isUnsure);

  function clearChange({ unit, id, report }: Candidate): Clearance {
    // Any later change may still hold the harmful setting, so it goes only to the units that have that already.
    if (harm && !report.harmed && id !== ledger.agreed) return blockedBy(harm);
    if (isAnyUnsure && !report.unsure && id !== ledger.agreed) return silence ? blockedBy(silence) : WAIT;
    const halt = haltOn(ledger, members, unit, id);
    if (halt.kind === 'wait' && silence) return blockedBy(silence);
    return halt.kind === 'go' ? gate(report, 'change') : halt;
  }

  function clearRepair({ id, report }: Candidate): Clearance {
    if (gate(report, 'repair').kind !== 'go') return WAIT;
    const failure = failedRepairs.get(id);
    return failure ? blockedBy(failure) : GO;
  }

  const requests: Requests = { candidates: [], holds: [] };
  function consider(candidate: Candidate, clear: (candidate: Candidate) => Clearance): Clearance['kind'] {
    const clearance = clear(candidate);
    if (clearance.kind === 'go') requests.candidates.push(candidate);
    if (clearance.kind === 'blocked') requests.holds.push(clearance.hold);
    return clearance.kind;
  }

  for (const [unit, report] of members) {
    if (!asksForTurn(report)) continue;
    if (report.paused) {
      requests.holds.push(pausedHold(report.pausedBy));
      continue;
    }
    const { change, repair } = report;
    // A change makes any repair too, so the repair needs a turn of its own only if the change will not get one.
    const changeWillCome = change !== undefined && consider({ unit, id: change, report }, clearChange) !== 'blocked';
    if (repair !== undefined && !changeWillCome) consider({ unit, id: repair, report }, clearRepair);
  }
  return requests;
}
