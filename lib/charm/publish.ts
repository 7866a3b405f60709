import { MachineError } from '../workload/machine.js';
import type { Standing } from './converge.js';
import type { Session } from './session.js';

/** A grant fires no hook, so a secret that could not be read is tried again this often. */
const DENIED_RETRY_SECONDS = 60;

function setPorts({ tools, store }: Session, ports: readonly string[] | undefined): void {
  const wanted = ports && [...ports].sort();
  if (!wanted || wanted.join() === store.framework.ports?.join()) return;
  const open = tools.openedPorts();
  for (const port of open) if (!wanted.includes(port)) tools.closePort(port);
  store.framework.ports = wanted.filter((port) => open.includes(port) || tools.openPort(port));
}

/** Tells whether it changed any secret. */
async function reconcileSecrets(session: Session, { plan }: Standing): Promise<boolean> {
  const { workload, store, hook } = session;
  const commit = store.framework.commit + 1;
  const distrust = hook.name === 'leader-elected' || workload.journal.secretsCommit === commit;
  let changed = distrust;
  function changing(): void {
    changed = true;
    if (workload.journal.secretsCommit === commit) return;
    workload.journal.secretsCommit = commit;
    saveIfPossible(session);
  }
  function isAlive(relation: string, unit?: string): boolean {
    const { units, relations } = session.goalState();
    const application = session.bagsById(relation)?.application();
    // goal-state leaves peer relations out.
    const entries =
      application === hook.application
        ? { ...units, [application]: { status: 'joined' } }
        : relations[relation.split(':')[0] ?? ''];
    return [application ?? '', ...(unit ? [unit] : [])].every(
      (name) => !/dying|broken/.test(entries?.[name]?.status ?? 'dying'),
    );
  }
  await session.secrets.reconcile(plan.secrets ?? [], { complete: !plan.waiting?.length, distrust, changing, isAlive });
  return changed && workload.journal.secretsCommit === commit;
}

/** For what is only worth remembering: a full disk must not keep the unit from reporting it. */
function saveIfPossible({ workload }: Session): void {
  try {
    workload.save();
  } catch (error) {
    if (!(error instanceof MachineError)) throw error;
  }
}

/** Carries out the part of the plan that goes to Juju and not to the machine. */
export async function publish(session: Session, standing: Standing): Promise<void> {
  const { plan, steps } = standing;
  const { framework } = session.store;
  const ready = steps.readiness(plan.steps);
  for (const { relation, unit, app, after } of plan.publish ?? []) {
    const bags = ready(after) ? session.bagsById(relation) : undefined;
    if (unit) bags?.put('unit', 'charm', unit);
    if (app) bags?.put('app', 'charm', app);
  }

  const secretsChanged = session.applied() && session.isLeader() && (await reconcileSecrets(session, standing));
  if (secretsChanged || steps.recorded) framework.commit += 1;
  framework.accepted = session.secrets.accept(plan.acceptSecrets ?? [], framework.accepted);
  if (session.secrets.denied) session.wake(DENIED_RETRY_SECONDS);
  saveIfPossible(session);

  setPorts(session, plan.ports);
  if (plan.workloadVersion !== undefined && plan.workloadVersion !== framework.workloadVersion) {
    session.tools.applicationVersionSet(plan.workloadVersion);
    framework.workloadVersion = plan.workloadVersion;
  }
}
