// Notices that the unit's journal is damaged or gone, and begins to rebuild it.
import { msSince } from '../plan/machine.js';
import { turnSourceOf } from '../rollout/follower.js';
import { KEYS } from '../rollout/protocol.js';
import { parseReport } from '../rollout/wire.js';
import { journalPath } from '../workload/journal.js';
import { continueRebuild } from '../workload/rebuild.js';
import type { Contexts } from './contexts.js';
import { participantOf } from './participant.js';
import type { Session } from './session.js';
import { takeSurvey } from './survey.js';

const NOTICE_MS = 3600_000;

/** The unit's last report says which settings it had, and whether it was in a turn. */
export async function rebuildLostJournal(session: Session, contexts: Contexts): Promise<void> {
  const { workload, machine, hook, store } = session;
  const { journal } = workload;
  const isDamaged = journal.record.rebuild?.stage === 'found';
  if (!isDamaged && (journal.record.applied || journal.record.rebuild || !store.framework.started)) return;
  const source = turnSourceOf(participantOf(session));
  const report = parseReport(source?.bags.own('unit')[KEYS.report]);
  if (!isDamaged && !report?.installed) return;

  const { wanted, facts, planFor } = await takeSurvey(session, contexts);
  // The operator may have gone back to another charm in between. A take-over starts afresh, and restarts nothing either.
  if (!isDamaged && session.charm.inherited?.(facts) !== undefined) return;
  const applied = wanted && wanted.id === report?.applied ? wanted : (session.agreedSettings() ?? wanted);
  const midTurn = report?.busy || (source?.grant && source.grant.token !== report?.lastTurn?.token);
  const known = { applied, installed: report?.installed ?? false, lastTurn: report?.lastTurn };
  journal.rebuildBegun({ stage: 'entering', at: machine.monotonic(), midTurn }, known);
  session.log(
    `${journalPath(hook.unit)} is ${isDamaged ? 'damaged' : 'missing'}; rebuilding it from the machine`,
    'WARNING',
  );
  if (applied) await continueRebuild(workload, planFor(applied));
}

/** Shown in the status for an hour, since a disk that has lost one file may lose others. */
export function rebuildNotice({ workload, machine, hook }: Session): string | undefined {
  const { rebuild } = workload.journal.record;
  return rebuild && msSince(machine, rebuild.at) < NOTICE_MS
    ? `rebuilt the damaged ${journalPath(hook.unit)}`
    : undefined;
}
