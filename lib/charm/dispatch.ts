import type { JujuBoundary } from '../juju/boundary.js';
import { GoalStateUnavailable, HookTools } from '../juju/tools.js';
import { unitDirectory } from '../workload/journal.js';
import type { Machine } from '../plan/machine.js';
import { CharmError } from '../plan/mistake.js';
import { Redactor } from '../workload/redact.js';
import { kindOf, writeResource } from '../workload/resources.js';
import { contextsOf, type Contexts } from './contexts.js';
import type { Charm } from './definition.js';
import { handlerContextOf, type AnyHandlerContext } from './handler-context.js';
import { hookOf } from './hook.js';
import { BURST_SECONDS } from './kept-bags.js';
import { noteObsoleteRevision } from './obsolete-revisions.js';
import { runPass } from './pass.js';
import { Session } from './session.js';

const GOAL_STATE_RETRY_SECONDS = 15;

/** A unit that is being removed sees its relations end, and must not take that for a change to roll out. */
function isLeaving({ hook, store, goalState }: Session): boolean {
  if (store.framework.dying || hook.name === 'stop' || hook.name === 'remove') return true;
  if (hook.departingUnit !== undefined) return hook.departingUnit === hook.unit;
  try {
    return hook.brokenRelation !== undefined && (goalState().units[hook.unit]?.status ?? 'dying') === 'dying';
  } catch (error) {
    // It fails while a related application is being removed, which is then why the relation ends.
    if (error instanceof GoalStateUnavailable) return false;
    throw error;
  }
}

/** What the pass did before it needed `goal-state` stands, and the next one carries on from there. */
async function runPassOrWait(session: Session, contexts: Contexts): Promise<void> {
  try {
    await runPass(session, contexts);
  } catch (error) {
    if (!(error instanceof GoalStateUnavailable)) throw error;
    session.setStatus('unit', { name: 'waiting', message: error.message });
    session.wake(GOAL_STATE_RETRY_SECONDS);
  }
}

/** Leaves no service running and no secret behind, on a machine that may outlive the unit. */
async function dismantle({ workload, machine, hook }: Session): Promise<void> {
  const { services, resources } = workload.journal.record;
  for (const name of Object.keys(services).reverse()) await machine.stopService(name);
  for (const key of Object.keys(resources)) {
    if (kindOf(key) === 'file' || kindOf(key) === 'program') await writeResource(machine, key, null, hook.charmDir);
  }
}

/** Deals with news of one remote unit without a pass, where that loses nothing. */
async function passOver(session: Session): Promise<boolean> {
  const { charm, hook, store, kept } = session;
  if (session.wakeUps.lastHookFailed) return false;
  if (!hook.remoteUnit || !/-relation-(joined|changed)$/.test(hook.name) || hook.name in (charm.on ?? {})) return false;
  // A pass depends only on what it reads, and the last one did not read this.
  if (store.framework.unread?.includes(hook.relation ?? '')) {
    kept.close();
    return true;
  }
  if (!kept.putOff()) return false;
  session.wake(BURST_SECONDS);
  await session.wakeUps.schedule();
  store.flush();
  return true;
}

async function runHook(session: Session): Promise<void> {
  const { charm, hook, store } = session;
  const contexts = contextsOf(session);
  if (isLeaving(session)) store.framework.dying = true;

  const handlers = charm.on as Record<string, ((context: AnyHandlerContext) => unknown) | undefined> | undefined;
  await handlers?.[hook.name]?.(await handlerContextOf(session, contexts));
  noteObsoleteRevision(session);

  if (hook.name === 'stop') await dismantle(session);
  else if (hook.name === 'remove') session.machine.remove(unitDirectory(hook.unit));
  else if (!store.framework.dying) await runPassOrWait(session, contexts);
  if (hook.name === 'start' || hook.name === 'upgrade-charm') store.framework.started = true;
}

/** Runs one hook or action, and gives its exit code. */
export async function dispatch(charm: Charm, juju: JujuBoundary, machine: Machine): Promise<number> {
  const redactor = new Redactor();
  const hook = hookOf(juju.env);
  try {
    const session = new Session(charm, juju, machine, redactor);
    if (session.wakeUps.standsDown || (await passOver(session))) return 0;
    session.wakeUps.beginHook();
    if (hook.isAction) await (await import('./actions/run.js')).runAction(session);
    else await runHook(session);
    await session.flush();
    return 0;
  } catch (error) {
    const tools = new HookTools(juju);
    if (!(error instanceof CharmError)) {
      tools.log('ERROR', redactor.scrub(error instanceof Error ? (error.stack ?? error.message) : String(error)));
      return 1;
    }
    if (hook.isAction) tools.actionFail(error.message);
    else tools.statusSet('unit', 'blocked', error.message);
    return 0;
  }
}
