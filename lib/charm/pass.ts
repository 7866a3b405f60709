import { MachineError } from '../plan/machine.js';
import { ordersOf } from '../rollout/controls.js';
import { exchange } from '../rollout/exchange.js';
import { turnSourceOf } from '../rollout/follower.js';
import { mismatchOf } from '../rollout/upstream.js';
import { correctAddressKeys } from './address-keys.js';
import { budgetIn } from './built-ins.js';
import type { Contexts } from './contexts.js';
import { Convergence } from './converge.js';
import { rebuildNotice } from './lost-journal.js';
import { isLongDown } from './outage.js';
import { participantOf } from './participant.js';
import { publish } from './publish.js';
import type { Session } from './session.js';
import { noteOptions } from './option-history.js';

/** A full disk must not fail the hook for this. The next one tries again. */
function writeMetrics(session: Session, path: string, text: string): void {
  try {
    if (session.machine.readFile(path) !== text) session.machine.writeFile(path, text, 0o644);
  } catch (error) {
    if (!(error instanceof MachineError)) throw error;
    session.log(error.message, 'WARNING');
  }
}

/** The one pass that every hook runs: observe, plan, apply, and tell the others. */
export async function runPass(session: Session, contexts: Contexts): Promise<void> {
  const self = participantOf(session);
  const orders = ordersOf(self);
  const source = turnSourceOf(self);
  const converged = await new Convergence(session, contexts, orders, source).run();
  const { plan, intent, steps } = converged;
  const unpublished = await publish(session, plan, steps, orders);
  correctAddressKeys(session);

  const outcome = exchange(self, {
    ...converged,
    stops: [...converged.stops, ...unpublished, ...mismatchOf(self, intent, source)],
    journal: session.workload.journal,
    deniedSecret: session.secrets.denied,
    longDown: isLongDown(session),
    blindSpots: session.store.framework.blindSpots,
    notice: rebuildNotice(session),
    budget: budgetIn(contexts.context.config),
    orders,
    source,
  });
  session.setStatus('unit', outcome.unit);
  if (outcome.application) session.setStatus('app', outcome.application);
  if (plan.metricsFile !== undefined) writeMetrics(session, plan.metricsFile, outcome.metrics);
  noteOptions(session, intent.wanted?.id, outcome.agreed);

  for (const step of plan.steps ?? []) {
    const due = step.everySeconds === undefined ? undefined : steps.secondsUntilDue(step);
    if (due !== undefined && due > 0) session.wake(due);
  }
  session.wake(plan.wakeAfter);
  session.store.framework.unread = session.unreadRelations().sort();
}
