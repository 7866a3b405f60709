// What a unit tells others of itself: a report to whoever gives it turns, and a receipt to whoever sends it settings.
import { blocked, waiting, type Stop } from '../plan/outcome.js';
import type { StoredSettings } from '../workload/journal-format.js';
import type { Journal } from '../workload/journal.js';
import { sharedDigests } from './clients.js';
import type { Orders } from './controls.js';
import type { TurnSource } from './follower.js';
import type { Led } from './leader.js';
import type { Needs } from './needs.js';
import type { Participant, Work } from './participant.js';
import {
  KEYS,
  PROTOCOL_VERSION,
  retryCommand,
  type Receipt,
  type Report,
  type Shared,
  type Skips,
} from './protocol.js';
import { isSkipped } from './skips.js';
import { asksForTurn } from './unit-state.js';
import { sourceOf } from './upstream.js';
import { controlsIn } from './wire.js';

/** Where the unit stands when it has done all that it can in this hook. */
export interface Standing extends Work {
  journal: Journal;
  needs: Needs;
  orders: Orders;
  source?: TurnSource;
}

const notStarted = ({ plan, journal }: Standing): string[] =>
  (plan.services ?? []).map(({ name }) => name).filter((name) => !journal.isInService(name));

function harmStops(self: Participant, { journal }: Standing): Stop[] {
  const harm = journal.turn ? undefined : journal.record.probation?.harm;
  const remedy = `correct or revert the setting, or go on with: ${retryCommand(self.name)}`;
  return harm === undefined ? [] : [blocked(`since the last change: ${harm}; ${remedy}`)];
}

/** All that keeps the unit from being active, apart from its turn. Blocks come first. */
export function stopsOf(self: Participant, standing: Standing): Stop[] {
  const { intent, plan, needs, steps, stops, journal } = standing;
  const [step] = journal.turn ? [] : steps.unfinished(plan.steps);
  const all = [
    ...(intent.stop ? [intent.stop] : []),
    ...needs.stops,
    ...harmStops(self, standing),
    ...(plan.blocked ?? []).map((message) => blocked(message)),
    ...stops,
    ...(plan.waiting ?? []).map((message) => waiting(message)),
    ...notStarted(standing).map((name) => waiting(`waiting to start ${name}`)),
    ...(step ? [waiting(`waiting to run ${step.name}`)] : []),
    ...(standing.deniedSecret ? [waiting(`waiting for access to the secret ${standing.deniedSecret}`)] : []),
  ];
  return [...all.filter(({ kind }) => kind === 'blocked'), ...all.filter(({ kind }) => kind === 'waiting')];
}

/** Whether the applied settings have yet to take effect, as far as the `counted` steps go. */
function isPending(standing: Standing, counted = standing.plan.steps): boolean {
  const { plan, steps, journal } = standing;
  const hasNewStep = steps.unfinished(counted).some((step) => steps.secondsUntilDue(step) === undefined);
  return !journal.turn && (hasNewStep || notStarted(standing).length > 0 || !!plan.waiting?.length);
}

/**
 * A leader passes skips on to whoever gives the turns. A skip also counts as a retry, which makes the skipped unit ask
 * again. So that unit passes its own skip on too, or its request could arrive first and get a turn.
 */
function skipsToPassOn(self: Participant, { skip }: Orders): Skips | undefined {
  const passed = Object.entries(skip).filter(([unit]) => unit === self.name || self.isLeader());
  return passed.length > 0 ? Object.fromEntries(passed) : undefined;
}

export function reportOf(self: Participant, standing: Standing): Report {
  const { journal, intent, needs, orders, source } = standing;
  const { installed, applied, lastTurn, failures, probation } = journal.record;
  function shared(settings: StoredSettings | undefined): Shared | undefined {
    const inputs = settings && self.shared(settings);
    return inputs && sharedDigests(inputs);
  }
  const [stop] = stopsOf(self, standing);
  const failure = failures.change?.of === intent.target?.id ? failures.change : undefined;
  const down = journal.turn ? [] : journal.servicesDown();
  const awaitsInput = intent.stop?.kind === 'waiting' || standing.deniedSecret !== undefined;
  const restarts = [needs.change, needs.repair].flatMap((request) => request?.delta.restart ?? []);
  return {
    version: 1,
    installed,
    applied: applied?.id,
    wanted: intent.target?.id,
    shared: shared(applied),
    wantedShared: shared(intent.target),
    source: sourceOf(self)?.id,
    change: needs.change?.id,
    repair: needs.repair?.id,
    blindSpots: needs.change && standing.blindSpots,
    busy: journal.turn && true,
    soakSeconds: journal.turn?.soakSeconds || undefined,
    lastTurn,
    failed: failure && { id: failure.of, reason: self.tidy(failure.reason) },
    failedRepair: needs.failedRepair && { ...needs.failedRepair, reason: self.tidy(needs.failedRepair.reason) },
    harmed: probation?.harm === undefined ? undefined : { id: applied?.id ?? '', reason: self.tidy(probation.harm) },
    unsure: (!journal.turn && Object.keys(probation?.baseline.waitingSince ?? {}).length > 0) || undefined,
    longDown: standing.longDown || undefined,
    down: down.length > 0 ? down : undefined,
    disturbs: down.length > 0 ? restarts.map(({ name }) => name).filter((name) => !down.includes(name)) : undefined,
    pending: isPending(standing) || awaitsInput || undefined,
    problem: stop?.kind === 'blocked' ? self.tidy(stop.message) : undefined,
    paused: orders.pausedBy !== undefined || undefined,
    pausedBy: orders.pausedBy,
    present: source && isSkipped(source.ledger, self.name) ? source.ledger.skipped[self.name]?.token : undefined,
    retry: orders.retry || undefined,
    order: standing.plan.turnOrder || undefined,
    budget: standing.budget,
    skip: skipsToPassOn(self, orders),
  };
}

/** What a leader adds for its whole application, and for those that follow it. */
function leadersPart({ journal, plan, budget, source }: Standing, led: Led[]): Partial<Receipt> {
  if (led.length === 0) return {};
  const decided = led.filter(({ skipped }) => skipped);
  const skipped = decided.flatMap((group) => group.skipped ?? []);
  return {
    services: journal.record.installed ? journal.services().sort() : undefined,
    onChange: plan.restartsOnShared && { restarts: plan.restartsOnShared, budget, follows: source?.following },
    stuck: decided.find(({ summary }) => summary.hold?.cause === 'stuck')?.summary.hold?.message,
    skipped: skipped.length > 0 ? skipped : undefined,
  };
}

export function receiptOf(standing: Standing, report: Report, led: Led[]): Receipt {
  const { installed, busy, shared, wantedShared, failed, paused, pausedBy } = report;
  const sharingSteps = standing.plan.steps?.filter(({ unshared }) => !unshared);
  const isRepairing = busy && report.wanted === report.applied;
  const problem = (failed ?? report.harmed)?.reason ?? report.problem;
  return {
    version: 1,
    applied: installed && !isPending(standing, sharingSteps) && !isRepairing ? shared : undefined,
    wanted: problem === undefined ? undefined : wantedShared,
    problem,
    paused,
    pausedBy,
    restarting: Object.values(standing.journal.record.services).some((each) => each.restartRequested) || undefined,
    ...leadersPart(standing, led),
  };
}

export function sendReports(self: Participant, source: TurnSource | undefined, report: Report, receipt: Receipt): void {
  for (const bags of [...self.related('follows'), ...self.related('reportsTo')]) {
    bags.put('unit', KEYS.hello, { [KEYS.hello]: String(PROTOCOL_VERSION) });
  }
  for (const bags of self.related('reportsTo')) if (controlsIn(bags.app())) bags.putJson('unit', KEYS.report, receipt);
  // Each write to a peer bag wakes every peer. So a new unit that may yet take its turns from another application
  // reports to its peers only once it needs a turn from them.
  const mayYetFollow = self.hasRole('follows') && !source?.following && !report.installed;
  if (!mayYetFollow || asksForTurn(report) || report.lastTurn) source?.bags.putJson('unit', KEYS.report, report);
}
