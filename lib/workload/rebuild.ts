// Makes a lost journal again from what is on the machine. An empty journal would take every service for a new one, and
// restart it with no turn.
// The unit's last report tells which settings it had. If the journal was lost in a turn, it first goes back to those.
import { isComplete, type AnyPlan } from '../plan/plan.js';
import { newWatch } from './health.js';
import { recogniseResources } from './inherit.js';
import { UNSURE } from './journal-format.js';
import { digestOf, isProgramCurrent, kindOf, nameOf } from './resources.js';
import type { Workload } from './workload.js';

/** Enters what this plan has and the journal lacks. Whatever then differs from the plan is put right in a turn. */
export async function continueRebuild(workload: Workload, plan: AnyPlan): Promise<void> {
  const { journal, machine } = workload;
  const { rebuild } = journal.record;
  if (rebuild?.stage !== 'entering') return;

  await recogniseResources(workload, plan);
  for (const [key, resource] of Object.entries(workload.resources(plan))) {
    if (kindOf(key) === 'program' && isProgramCurrent(machine, nameOf(key), workload.charmDir))
      journal.found({ [key]: { digest: digestOf(resource) } });
  }
  for (const { name, inputs } of workload.delta(plan).services) {
    if (journal.serviceState(name) !== 'new') continue;
    const { running, starting, invocation } = await machine.serviceState(name);
    // A service that has crashed is still in service. As a new one, it would get changes with no turn to judge them.
    if (!running && !(journal.record.installed && invocation !== '')) continue;
    journal.foundAgain(name, inputs, rebuild.midTurn ? UNSURE : journal.inputsDigest(inputs), newWatch(machine));
    if (!running && !starting) journal.seen(name, 'dead');
  }
  if (isComplete(plan)) journal.rebuildEnded();
}
