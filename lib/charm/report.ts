import { KEYS, PROTOCOL_VERSION, type Receipt, type Report, type Shared } from '../rollout/protocol.js';
import { servicesDown, type StoredSettings } from '../workload/journal.js';
import { blocked, waiting, type Stop } from '../workload/outcome.js';
import { BUDGET_OPTION } from './built-ins.js';
import { sharedDigests } from './clients.js';
import type { Contexts } from './contexts.js';
import { controlsIn, type Orders } from './controls.js';
import type { Standing } from './converge.js';
import type { Session } from './session.js';
import type { TurnSource } from './turn-source.js';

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

export function reportOf(session: Session, contexts: Contexts, standing: Standing, orders: Orders): Report {
  const { charm, workload } = session;
  const { installed, turn, lastTurn, failures } = workload.journal;
  const { world, needs } = standing;
  const applied = session.applied();
  const shared = (settings: StoredSettings | undefined): Shared | undefined =>
    settings && charm.rollout?.shared && sharedDigests(charm.rollout.shared(settings.value));
  const [stop] = stopsOf(session, standing);
  const failure = failures.change?.of === world.target?.id ? failures.change : undefined;
  const down = turn ? [] : servicesDown(workload.journal);
  const restarts = [needs.change, needs.repair].flatMap((request) => request?.delta.restart ?? []);
  return {
    version: 1,
    installed,
    applied: applied?.id,
    wanted: world.target?.id,
    shared: shared(applied),
    wantedShared: shared(world.target),
    change: needs.change?.id,
    repair: needs.repair?.id,
    busy: turn && true,
    lastTurn,
    failed: failure && { id: failure.of, reason: session.tidy(failure.reason) },
    failedRepair: needs.failedRepair && { ...needs.failedRepair, reason: session.tidy(needs.failedRepair.reason) },
    down: down.length > 0 ? down : undefined,
    disturbs: down.length > 0 ? restarts.map(({ name }) => name).filter((name) => !down.includes(name)) : undefined,
    pending: isPending(session, standing) || undefined,
    problem: stop?.kind === 'blocked' ? session.tidy(stop.message) : undefined,
    paused: orders.pausedBy !== undefined || undefined,
    retry: orders.retry || undefined,
    budget: (contexts.context.config[BUDGET_OPTION] as string | undefined)?.trim(),
    skip: Object.keys(orders.skip).length > 0 && session.isLeader() ? orders.skip : undefined,
  };
}

/** `stuck` is what a leader knows to hold the whole application up. */
export function receiptOf(session: Session, standing: Standing, report: Report, stuck: string | undefined): Receipt {
  const pending = isPending(
    session,
    standing,
    standing.plan.steps?.filter(({ unshared }) => !unshared),
  );
  const { installed, busy, shared, wantedShared, failed, paused } = report;
  const problem = failed?.reason ?? report.problem ?? stuck;
  const applied = installed && !pending && !(busy && report.wanted === report.applied) ? shared : undefined;
  return { version: 1, applied, wanted: problem === undefined ? undefined : wantedShared, problem, paused };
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
