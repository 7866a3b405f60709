// When a change needs no further canary. A unit that serves nothing passes any change, so its word is not enough.
import type { TurnOutcome } from '../workload/journal-format.js';
import type { Members } from './group.js';
import type { Ledger, Report } from './protocol.js';
import { isQuiet } from './unit-state.js';

const PROVEN_KEPT = 8;
/** The unit that could show the harm may never ask, or may lose what it serves as its turn begins, as in a drain. */
const MOST_CANARIES = 3;

/** How many kinds of harm this unit could show that the change's canaries so far could not. Negative before the first. */
export function insightOf({ blindSpots = [] }: Report, id: string, { unseen }: Pick<Ledger, 'unseen'>): number {
  if (unseen?.id !== id) return -blindSpots.length;
  return unseen.blindSpots.filter((spot) => !blindSpots.includes(spot)).length;
}

export function notePassed(ledger: Ledger, members: Members, { id, blindSpots = [] }: TurnOutcome): void {
  if (ledger.proven.includes(id)) return;
  const earlier = ledger.unseen?.id === id ? ledger.unseen : { blindSpots, canaries: 0 };
  const canaries = earlier.canaries + 1;
  const unseen = { id, canaries, blindSpots: blindSpots.filter((spot) => earlier.blindSpots.includes(spot)) };
  // A unit that has yet to ask may be the one that would show the harm.
  const isToCome = (report: Report): boolean => report.change === id || (isQuiet(report) && report.applied !== id);
  const needsAnother =
    canaries < MOST_CANARIES &&
    [...members.values()].some((report) => isToCome(report) && insightOf(report, id, { unseen }) > 0);
  ledger.unseen = needsAnother ? unseen : undefined;
  if (!needsAnother) ledger.proven = [...ledger.proven, id].slice(-PROVEN_KEPT);
}
