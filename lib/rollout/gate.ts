// What the state of the leading application means for its followers' turns.
import { blockedBy, GO, WAIT } from './clearance.js';
import type { Decision, Gate, Members } from './group.js';
import { haveOtherSources, inBrief, type Report } from './protocol.js';

/** Whether the follower is about to get a shared input that this leading unit uses too, and does not have yet. */
function isBehind(leading: Report, follower: Report): boolean {
  if (!leading.installed || haveOtherSources(follower, leading)) return false;
  return Object.entries(follower.wantedShared ?? {}).some(([source, wanted]) => {
    const isNew = wanted !== follower.shared?.[source];
    const usesIt = (leading.shared?.[source] ?? leading.wantedShared?.[source]) !== undefined;
    return isNew && usesIt && leading.shared?.[source] !== wanted;
  });
}

/** Followers wait while the leading application's units restart, and until those have applied what they share. */
export function gateBehind(application: string, leading: Members, { rolling, ledger }: Decision): Gate {
  return (follower, kind) => {
    if (rolling) return WAIT;
    const behind = kind === 'change' ? [...leading].filter(([, report]) => isBehind(report, follower)) : [];
    if (behind.length === 0) return GO;
    if (ledger.hold) return blockedBy(ledger.hold);
    const [unit, report] = behind.find(([, { problem }]) => problem !== undefined) ?? [];
    if (!report) return WAIT;
    const message = `${application} must apply the change first, but ${unit}: ${inBrief(report.problem ?? '')}`;
    return blockedBy({ cause: 'halted', message });
  };
}
