import { summariseClients, type Client } from '../rollout/clients.js';
import { addSummaries } from '../rollout/progress.js';
import { generationOf, type Summary } from '../rollout/protocol.js';
import { correctAddressKeys } from './address-keys.js';
import { clientsOf } from './clients.js';
import type { Contexts } from './contexts.js';
import { ordersOf } from './controls.js';
import { Convergence } from './converge.js';
import { lead } from './lead.js';
import { publish } from './publish.js';
import { receiptOf, reportOf, sendReports, stopsOf } from './report.js';
import type { Session } from './session.js';
import { applicationStatus, unitStatus, type StatusInput } from './status.js';
import type { AnyPlan } from './survey.js';
import { turnSourceOf } from './turn-source.js';
import { mismatchOf } from './upstream.js';

export function watchedClients(session: Session, plan: AnyPlan): Client[] {
  return session
    .bags(session.charm.rollout?.watches)
    .flatMap((bags) => clientsOf(bags, plan.publish?.find(({ relation }) => relation === bags.id)?.expects));
}

/** The one pass that every hook runs: observe, plan, apply, and tell the others. */
export async function runPass(session: Session, contexts: Contexts): Promise<void> {
  const orders = ordersOf(session);
  const source = turnSourceOf(session);
  const standing = await new Convergence(session, contexts, orders, source).run();
  const { plan, world, steps } = standing;
  standing.stops.push(...(await publish(session, standing, orders)), ...mismatchOf(session, world, source));
  correctAddressKeys(session);

  const report = reportOf(session, contexts, standing, orders, source);
  const led = source && session.isLeader() ? lead(session, source, report, orders, world) : [];
  const ledger = led[0]?.ledger ?? source?.ledger;
  sendReports(session, report, source, receiptOf(session, standing, report, led));

  // A charm that only passes settings on counts its clients, and not itself.
  const watching = session.charm.rollout?.watches !== undefined;
  const clients = watchedClients(session, plan);
  const summaries: Summary[] = clients.length > 0 ? [summariseClients(clients)] : [];
  if (!watching || plan.services?.length) summaries.push(...led.map(({ summary }) => summary));

  const stops = stopsOf(session, standing);
  const input: StatusInput = {
    report,
    stops,
    hold: ledger?.hold,
    message: plan.message,
    generation: watching ? undefined : generationOf(ledger, report.applied),
    summary: summaries.length > 0 ? addSummaries(summaries) : undefined,
    watching,
  };
  const status = unitStatus(input);
  session.setStatus('unit', status);
  if (session.isLeader()) session.setStatus('app', applicationStatus(input, status));

  for (const { retrySeconds } of stops) session.wake(retrySeconds);
  for (const step of plan.steps ?? []) {
    const due = step.everySeconds === undefined ? undefined : steps.secondsUntilDue(step);
    if (due !== undefined && due > 0) session.wake(due);
  }
  session.wake(plan.wakeAfter);
  session.store.framework.unread = session.unreadRelations().sort();
}
