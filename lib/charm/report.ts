import { KEYS, PROTOCOL_VERSION, type Receipt, type Report, type Shared, type Skips } from '../rollout/protocol.js';
import { isSkipped } from '../rollout/skips.js';
import { servicesDown, type StoredSettings } from '../workload/journal.js';
import { blocked, waiting, type Stop } from '../plan/outcome.js';
import { budgetIn } from './built-ins.js';
import { sharedDigests } from './clients.js';
import type { Contexts } from './contexts.js';
import { controlsIn, type Orders } from './controls.js';
import type { Standing } from './converge.js';
import type { Led } from './lead.js';
import type { Session } from './session.js';
import type { TurnSource } from './turn-source.js';
import { sourceOf } from './upstream.js';

/** All that keeps the unit from being active, apart from its turn. Blocks come first. */
export function stopsOf(session: Session, { world, plan, needs, steps, stops }: Standing): Stop[] {
  const { services, turn } = session.workload.journal;
  const unfinished = [
    ...(plan.services ?? [])
      .filter(({ name }) => !services[name]?.established)
      .map(({ name }) => `waiting to start ${name}`),
    ...(turn ? [] : steps.unfinished(plan.steps)).slice(0, 1).map(({ name }) => `waiting to run ${name}`),
  ];
  const all = [
    ...(world.stop ? [world.stop] : []),
    ...needs.stops,
    ...(plan.blocked ?? []).map((message) => blocked(message)),
    ...stops,
    ...[...(plan.waiting ?? []), ...unfinished].map((message) => waiting(message)),
    ...(session.secrets.denied ? [waiting(`waiting for access to the secret ${session.secrets.denied}`)] : []),
  ];
  return [...all.filter(({ kind }) => kind === 'blocked'), ...all.filter(({ kind }) => kind === 'waiting')];
}

/** Whether the applied settings have yet to take effect, as far as these steps go. */
function isPending({ workload }: Session, { plan, steps }: Standing, counted = plan.steps): boolean {
  const { turn, services } = workload.journal;
  const unfinished = steps.unfinished(counted).some((step) => steps.secondsUntilDue(step) === undefined);
  const starting = plan.services?.some(({ name }) => !services[name]?.established);
  return !turn && (unfinished || starting || !!plan.waiting?.length);
}

/** A skip comes with a retry, so the skipped unit passes it on too: its new request must not arrive first. */
function skipsToPassOn(session: Session, { skip }: Orders): Skips | undefined {
  const passed = Object.entries(skip).filter(([unit]) => unit === session.hook.unit || session.isLeader());
  return passed.length > 0 ? Object.fromEntries(passed) : undefined;
}

export function reportOf(
  session: Session,
  contexts: Contexts,
  standing: Standing,
  orders: Orders,
  source: TurnSource | undefined,
): Report {
  const { charm, workload } = session;
  const { installed, turn, lastTurn, failures } = workload.journal;
  const { world, needs } = standing;
  const { unit } = session.hook;
  const applied = session.applied();
  const shared = (settings: StoredSettings | undefined): Shared | undefined =>
    settings && charm.rollout?.shared && sharedDigests(charm.rollout.shared(settings.value));
  const [stop] = stopsOf(session, standing);
  const failure = failures.change?.of === world.target?.id ? failures.change : undefined;
  const down = turn ? [] : servicesDown(workload.journal);
  const awaitsInput = world.stop?.kind === 'waiting' || session.secrets.denied !== undefined;
  const restarts = [needs.change, needs.repair].flatMap((request) => request?.delta.restart ?? []);
  return {
    version: 1,
    installed,
    applied: applied?.id,
    wanted: world.target?.id,
    shared: shared(applied),
    wantedShared: shared(world.target),
    source: sourceOf(session)?.id,
    change: needs.change?.id,
    repair: needs.repair?.id,
    busy: turn && true,
    lastTurn,
    failed: failure && { id: failure.of, reason: session.tidy(failure.reason) },
    failedRepair: needs.failedRepair && { ...needs.failedRepair, reason: session.tidy(needs.failedRepair.reason) },
    down: down.length > 0 ? down : undefined,
    disturbs: down.length > 0 ? restarts.map(({ name }) => name).filter((name) => !down.includes(name)) : undefined,
    pending: isPending(session, standing) || awaitsInput || undefined,
    problem: stop?.kind === 'blocked' ? session.tidy(stop.message) : undefined,
    paused: orders.pausedBy !== undefined || undefined,
    pausedBy: orders.pausedBy,
    present: source && isSkipped(source.ledger, unit) ? source.ledger.skipped[unit]?.token : undefined,
    retry: orders.retry || undefined,
    budget: budgetIn(contexts.context.config),
    skip: skipsToPassOn(session, orders),
  };
}

/** What a leader adds for its whole application, and for those that follow it. */
function leadersWord({ workload }: Session, led: Led[]): Partial<Receipt> {
  if (led.length === 0) return {};
  const decided = led.filter(({ skipped }) => skipped);
  const skipped = decided.flatMap((group) => group.skipped ?? []);
  return {
    services: workload.journal.installed ? Object.keys(workload.journal.services).sort() : undefined,
    stuck: decided.find(({ summary }) => summary.hold?.cause === 'stuck')?.summary.hold?.message,
    skipped: skipped.length > 0 ? skipped : undefined,
  };
}

export function receiptOf(session: Session, standing: Standing, report: Report, led: Led[]): Receipt {
  const pending = isPending(
    session,
    standing,
    standing.plan.steps?.filter(({ unshared }) => !unshared),
  );
  const { installed, busy, shared, wantedShared, failed, paused, pausedBy } = report;
  const problem = failed?.reason ?? report.problem;
  const applied = installed && !pending && !(busy && report.wanted === report.applied) ? shared : undefined;
  const restarting = Object.values(session.workload.journal.services).some((each) => each.restartRequested);
  return {
    version: 1,
    applied,
    wanted: problem === undefined ? undefined : wantedShared,
    problem,
    paused,
    pausedBy,
    restarting: restarting || undefined,
    ...leadersWord(session, led),
  };
}

export function sendReports(session: Session, report: Report, source: TurnSource | undefined, receipt: Receipt): void {
  const { follows, reportsTo } = session.charm.rollout ?? {};
  for (const bags of [...session.bags(follows), ...session.bags(reportsTo)]) {
    bags.put('unit', KEYS.hello, { [KEYS.hello]: String(PROTOCOL_VERSION) });
  }
  for (const bags of session.bags(reportsTo)) {
    if (controlsIn(bags)) bags.putJson('unit', KEYS.report, receipt);
  }
  // Each write to a peer bag wakes every peer, so a unit that may yet get a leader elsewhere holds its peace.
  const undecided = follows !== undefined && !source?.following && !report.installed;
  if (!undecided || (report.change ?? report.repair ?? report.lastTurn))
    source?.bags.putJson('unit', KEYS.report, report);
}
