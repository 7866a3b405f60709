import { blocked, waiting, type Stop } from '../plan/outcome.js';
import { isComplete, type AnyPlan } from '../plan/plan.js';
import type { Orders } from '../rollout/controls.js';
import { retryCommand } from '../rollout/protocol.js';
import type { CharmSteps } from './converge.js';
import { WAKE_HOOK } from './hook.js';
import { isRevisionRemoval, removeObsoleteRevisions } from './obsolete-revisions.js';
import { reconcileSecrets } from './owned-secrets.js';
import { awaitsGrant } from './secret-grants.js';
import type { Owner, Register } from './secrets.js';
import type { Session } from './session.js';
import { WriteGuard } from './write-guard.js';

/** A grant fires no hook, so a secret that could not be read is tried again this often. */
const DENIED_RETRY_SECONDS = 60;

function setPorts({ tools, store: { framework } }: Session, plan: AnyPlan): void {
  const wanted = plan.ports?.toSorted();
  if (!wanted) {
    // A charm that plans no ports may open its own with the hook tool, so only those of an earlier plan are closed.
    if (!isComplete(plan)) return;
    for (const port of framework.ports ?? []) tools.closePort(port);
    framework.ports = undefined;
  } else if (wanted.join() !== framework.ports?.join()) {
    const open = tools.openedPorts();
    for (const port of open) if (!wanted.includes(port)) tools.closePort(port);
    framework.ports = wanted.filter((port) => open.includes(port) || tools.openPort(port));
  }
}

interface SecretsOutcome {
  /** As it will be once this hook is committed. */
  register: (owner?: Owner) => Register['secrets'];
  /** The journal now names this hook's transaction. */
  journalled: boolean;
  stops: Stop[];
}

function stopsFor({ hook }: Session, { givenUp, postponed }: WriteGuard): Stop[] {
  // An old revision that stays harms nobody, and is usually gone already.
  const [refused, later] = [givenUp, postponed].map((writes) => writes.find((write) => !isRevisionRemoval(write)));
  const remedy = `juju debug-log has its reason; put that right, and run: ${retryCommand(hook.unit)}`;
  return [
    ...(refused ? [blocked(`Juju refuses to ${refused}; ${remedy}`)] : []),
    ...(later ? [waiting(`waiting to ${later}`)] : []),
  ];
}

/** Juju cannot give a secret another owner, and removing it to make another would lose its content. */
function changeOfOwner({ secrets }: Session, plan: AnyPlan): Stop | undefined {
  for (const { label, owner = 'application' } of plan.secrets ?? []) {
    const former = owner === 'unit' ? 'application' : 'unit';
    if (label in secrets.register(former))
      return blocked(
        `the secret ${label} is the ${former}'s, and cannot change its owner; give the ${owner}'s another label`,
      );
  }
  return undefined;
}

async function writeSecrets(session: Session, plan: AnyPlan, { retry, pausedBy }: Orders): Promise<SecretsOutcome> {
  const { workload, store, hook, machine } = session;
  const { journal } = workload;
  const commit = store.framework.commit + 1;
  const inWakeUp = hook.name === WAKE_HOOK;
  const guard = new WriteGuard(journal.record.refusable, { commit, now: machine.monotonic(), inWakeUp, retry });
  const complete = !plan.waiting?.length;
  const isNoted = (): boolean => journal.record.secretsCommit === commit;
  const made = (): readonly string[] => (isNoted() ? (journal.record.secretsMade ?? []) : []);
  const run = {
    ...{ session, guard, complete, revokedFrom: new Set<string>(), madeEarlier: made() },
    paused: pausedBy !== undefined,
    distrust: hook.name === 'leader-elected' || isNoted(),
    changing: (label?: string) =>
      journal.secretsNoted({ secretsCommit: commit, secretsMade: made().concat(label ?? []) }),
  };
  const reconciled: Partial<Record<Owner, Register['secrets']>> = {};
  const refusal = changeOfOwner(session, plan);
  const owners: Owner[] =
    !journal.record.applied || refusal ? [] : session.isLeader() ? ['application', 'unit'] : ['unit'];
  for (const owner of owners) reconciled[owner] = await reconcileSecrets(run, owner, plan.secrets ?? []);
  removeObsoleteRevisions(session, guard);
  const refusable = guard.record(complete);
  if (refusable ?? journal.record.refusable) journal.secretsNoted({ refusable });
  store.framework.deferredWrites = guard.postponed.length > 0 || undefined;
  session.wake(guard.wakeSeconds);
  return {
    register: (owner = 'application') => reconciled[owner] ?? session.secrets.register(owner),
    journalled: (owners.length > 0 && isNoted()) || journal.record.refusable?.attempt !== undefined,
    stops: refusal ? [refusal] : stopsFor(session, guard),
  };
}

/** Carries out the part of the plan that goes to Juju and not to the machine. Gives what is left of it. */
export async function publish(session: Session, plan: AnyPlan, steps: CharmSteps, orders: Orders): Promise<Stop[]> {
  const { framework } = session.store;
  const { register, journalled, stops } = await writeSecrets(session, plan, orders);
  const ready = steps.readiness(plan.steps);
  for (const publication of plan.publish ?? []) {
    const { relation, unit, app, after } = publication;
    if (!ready(after) || awaitsGrant(publication, plan.secrets ?? [], register)) continue;
    const bags = session.bagsById(relation);
    if (unit) bags?.put('unit', 'charm', unit);
    if (app) bags?.put('app', 'charm', app);
  }

  if (journalled || steps.recorded) framework.commit += 1;
  framework.accepted = session.secrets.accept(plan.acceptSecrets ?? [], framework.accepted);
  if (session.secrets.denied) session.wake(DENIED_RETRY_SECONDS);

  setPorts(session, plan);
  if (plan.workloadVersion !== undefined && plan.workloadVersion !== framework.workloadVersion) {
    session.tools.applicationVersionSet(plan.workloadVersion);
    framework.workloadVersion = plan.workloadVersion;
  }
  return stops;
}
