import type { JujuBoundary } from '../juju/boundary.js';
import { GoalStateUnavailable, HookTools } from '../juju/tools.js';
import { unitDirectory } from '../workload/journal.js';
import { digest } from '../plan/digest.js';
import { MachineError, type ManagedMachine } from '../plan/machine.js';
import { CharmError, Mistake } from '../plan/mistake.js';
import { Redactor } from '../workload/redact.js';
import { kindOf, nameOf, writeResource } from '../workload/resources.js';
import { machineTrouble } from '../workload/trouble.js';
import { storeOf } from '../workload/ubuntu/archives.js';
import { isDetaching, reviewAttached } from './attached.js';
import { contextsOf, type Contexts } from './contexts.js';
import type { Charm } from './definition.js';
import { handlerContextOf, type AnyHandlerContext } from './handler-context.js';
import { eventOf, hookOf, type HookEvent } from './hook.js';
import { rebuildLostJournal } from './lost-journal.js';
import { participantOf } from './participant.js';
import { misfitIn } from './state-schema.js';
import { forgetFilesUnderMount, stopServicesOnStorage } from './storage-changes.js';
import { damagedValues } from './stored.js';
import { stayingUnits } from '../rollout/roster.js';
import { BURST_SECONDS } from './kept-bags.js';
import { noteObsoleteRevision } from './obsolete-revisions.js';
import { runPass } from './pass.js';
import { Session } from './session.js';

const GOAL_STATE_RETRY_SECONDS = 15;

/** A unit that is being removed sees its storage and its relations end, and must not take that for a change to roll out. */
function isLeaving({ hook, store, goalState }: Session): boolean {
  if (store.framework.dying || hook.name === 'stop' || hook.name === 'remove') return true;
  if (hook.departingUnit !== undefined) return hook.departingUnit === hook.unit;
  try {
    const endsSomething = hook.brokenRelation !== undefined || isDetaching(hook);
    return endsSomething && (goalState().units[hook.unit]?.status ?? 'dying') === 'dying';
  } catch (error) {
    // It fails while a related application is being removed, which is then why the relation ends.
    if (error instanceof GoalStateUnavailable) return false;
    throw error;
  }
}

/** Leaves no service running and no secret behind, on a machine that may outlive the unit. */
async function dismantle({ workload, machine, hook }: Session): Promise<void> {
  const { services, resources } = workload.journal.record;
  for (const name of Object.keys(services).reverse()) await machine.stopService(name);
  for (const key of Object.keys(resources)) {
    if (['file', 'program', 'archive'].includes(kindOf(key))) await writeResource(machine, key, null, hook.charmDir);
    if (kindOf(key) === 'archive') machine.remove(storeOf(nameOf(key)));
  }
}

/** Deals with news of one remote unit without a pass, where that loses nothing. */
async function handleWithoutPass(session: Session): Promise<boolean> {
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

type Handlers = Record<string, ((context: AnyHandlerContext) => unknown) | undefined>;

/** Runs the handlers that are due, oldest first. One that the machine fails stays due, since its hook will not return. */
async function runHandlers(session: Session, contexts: Contexts): Promise<void> {
  const { framework } = session.store;
  while (framework.unhandled) {
    const [event, ...later] = framework.unhandled as [HookEvent, ...HookEvent[]];
    const handler = (session.charm.on as Handlers | undefined)?.[event.name];
    await handler?.(Object.assign(await handlerContextOf(session, contexts), { event }));
    framework.unhandled = later.length > 0 ? later : undefined;
  }
}

function queueHandler({ charm, hook, store: { framework } }: Session): void {
  if (!(charm.on as Handlers | undefined)?.[hook.name]) return;
  const event = eventOf(hook);
  // A unit that is going has no time for an earlier handler that may fail again.
  const others = framework.dying ? [] : (framework.unhandled ?? []).filter((each) => digest(each) !== digest(event));
  framework.unhandled = [...others, event];
}

/** Puts the work off if Juju or the machine cannot do it now. What it has done so far stands. */
async function orLater(session: Session, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    // The handlers of a unit that is going get no later hook, so a failed hook is their only retry.
    if (error instanceof GoalStateUnavailable && !session.store.framework.dying) {
      session.setStatus('unit', { name: 'waiting', message: error.message });
      session.wake(GOAL_STATE_RETRY_SECONDS);
    } else if (error instanceof MachineError) {
      const { message, retrySeconds } = machineTrouble(error);
      session.log(message, 'WARNING');
      session.setStatus('unit', { name: 'blocked', message });
      session.wake(retrySeconds);
    } else throw error;
  }
}

/** Juju keeps an application's status after its last unit has gone, so that unit must withdraw the count. */
function signOff(session: Session): void {
  if (!session.isLeader()) return;
  const staying = stayingUnits(participantOf(session));
  if (staying?.length === 0) session.setStatus('app', { name: 'waiting', message: 'no units' });
}

/** Each part is tried whatever became of the one before, since no later hook will make up for it. */
async function windDown(session: Session, contexts: Contexts): Promise<void> {
  const { hook, machine } = session;
  if (hook.name !== 'remove') await orLater(session, () => rebuildLostJournal(session, contexts));
  await orLater(session, () => runHandlers(session, contexts));
  if (isDetaching(hook)) await orLater(session, () => stopServicesOnStorage(session, contexts));
  if (hook.name === 'stop') await orLater(session, () => dismantle(session));
  if (hook.name === 'remove') machine.remove(unitDirectory(hook.unit));
  signOff(session);
}

async function runHook(session: Session): Promise<void> {
  const { hook, store } = session;
  reviewAttached(hook, store.framework);
  const contexts = contextsOf(session);
  if (isLeaving(session)) store.framework.dying = true;
  queueHandler(session);
  noteObsoleteRevision(session);

  if (store.framework.dying) await windDown(session, contexts);
  else {
    await orLater(session, async () => {
      await rebuildLostJournal(session, contexts);
      await runHandlers(session, contexts);
      if (isDetaching(hook)) await stopServicesOnStorage(session, contexts);
      forgetFilesUnderMount(session);
      // Juju attaches a new unit's storage before `install`.
      if (!hook.storage || store.framework.started || session.peer()) await runPass(session, contexts);
    });
  }
  if (hook.name === 'start' || hook.name === 'upgrade-charm') store.framework.started = true;
}

async function runAction(session: Session): Promise<void> {
  await rebuildLostJournal(session, contextsOf(session));
  await (await import('./actions/run.js')).runAction(session);
}

/** Peer data can be edited by hand. If the charm throws while `appState` does not fit its schema, blame the data. */
function explained(error: unknown, session: Session | undefined): unknown {
  const misfit = session?.appStateWasRead && misfitIn(session.charm.appState, session.appState());
  // Storing such a value again looks like the charm's own mistake.
  const isUnexplained = !(error instanceof CharmError) || error instanceof Mistake;
  return misfit && isUnexplained ? damagedValues('appState', misfit) : error;
}

/** Runs one hook or action, and gives its exit code. */
export async function dispatch(charm: Charm, juju: JujuBoundary, machine: ManagedMachine): Promise<number> {
  const redactor = new Redactor();
  const hook = hookOf(juju.env);
  let session: Session | undefined;
  try {
    session = new Session(charm, juju, machine, redactor);
    if (session.wakeUps.standsDown || (await handleWithoutPass(session))) return 0;
    session.wakeUps.beginHook();
    await (hook.isAction ? runAction(session) : runHook(session));
    await session.flush();
    return 0;
  } catch (thrown) {
    const tools = new HookTools(juju);
    const error = explained(thrown, session);
    if (!(error instanceof CharmError || error instanceof MachineError)) {
      tools.log('ERROR', redactor.scrub(error instanceof Error ? (error.stack ?? error.message) : String(error)));
      return 1;
    }
    // The hook counts as done, so the next one has to run its handler.
    if (session?.store.framework.unhandled) session.store.flush();
    if (hook.isAction) tools.actionFail(redactor.scrub(error.message));
    else tools.statusSet('unit', 'blocked', redactor.scrub(error.message));
    return 0;
  }
}
