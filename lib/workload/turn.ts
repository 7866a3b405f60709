import { inputsDigest, type Delta } from './delta.js';
import { look, POLL_MS, withLastError } from './health.js';
import type { Turn } from './journal.js';
import { MachineError } from '../plan/machine.js';
import { waiting, type Stop } from '../plan/outcome.js';
import type { ServicePlan, WorkloadPlan } from '../plan/plan.js';
import { digestOf, kindOf, readResource, type Changes } from './resources.js';
import { withRetry } from './steps.js';
import type { Workload } from './workload.js';

/** How long a service must stay healthy before the next one is touched. */
const STEADY_MS = 3000;
const MACHINE_PATIENCE_MS = 3 * 60_000;
const PREPARE_TIMEOUT_MS = 15 * 60_000;

/** The turn's content is fixed when it begins. The plans supply only probes, steps and the way back. */
export interface TurnPlans<Context> {
  target: WorkloadPlan<Context>;
  lastGood: WorkloadPlan<Context>;
  context: Context;
}

export async function beginTurn(
  workload: Workload,
  delta: Delta,
  grant: Pick<Turn, 'token' | 'id' | 'settings'>,
): Promise<void> {
  const { journal, machine } = workload;
  const backup: Changes = {};
  for (const [key, to] of Object.entries(delta.changes)) {
    if (kindOf(key) === 'program') continue;
    const found = await readResource(machine, key);
    const { immediate, secret } = journal.resources[key] ?? to ?? {};
    backup[key] = found ? { ...found, immediate, secret, classic: to?.classic } : null;
  }
  journal.turn = {
    ...grant,
    content: delta.content,
    startedAt: machine.now(),
    phase: 'prepare',
    writes: delta.changes,
    backup,
    stop: delta.stop,
    restart: delta.restart.map(({ name, inputs }) => ({ name, inputs })),
    restarted: 0,
    stepsDone: [],
  };
  workload.save();
}

function sameContent(a: Changes, b: Changes): boolean {
  const content = (to: Changes[string] | undefined): string | undefined => (to ? digestOf(to) : undefined);
  return Object.keys(b).every((key) => content(a[key]) === content(b[key]));
}

/**
 * The first way back is the last good settings with today's facts, since an old credential may be revoked.
 * If those fail too, or are what failed, it is the very files from before.
 */
function wayBack(workload: Workload, turn: Turn, lastGood: WorkloadPlan<never>): Changes | undefined {
  if (turn.failure !== undefined) return sameContent(turn.writes, turn.backup) ? undefined : turn.backup;
  const resources = workload.resources(lastGood);
  const rendered = Object.fromEntries(Object.entries(turn.backup).map(([key, was]) => [key, resources[key] ?? was]));
  return sameContent(turn.writes, rendered) ? turn.backup : rendered;
}

function fail(workload: Workload, turn: Turn, lastGood: WorkloadPlan<never>, reason: string): void {
  const { services, resources } = workload.journal;
  const writes = wayBack(workload, turn, lastGood);
  workload.log(writes ? `rolling back: ${reason}` : `the last good config does not run either: ${reason}`, 'WARNING');
  if (turn.failure === undefined && turn.phase === 'restart') {
    const inputs = turn.restart.slice(0, turn.restarted + 1).flatMap((service) => service.inputs);
    turn.suspects = Object.fromEntries(inputs.map((key) => [key, resources[key]?.digest]));
  }
  turn.failure ??= workload.scrub(reason);
  if (!writes) {
    // The service stays watched as unhealthy, which keeps the other units from restarting.
    if (turn.phase === 'write') turn.phase = 'finish';
    else turn.restarted += 1;
    return;
  }
  const lastGoodInputs = new Map(workload.delta(lastGood).services.map(({ name, inputs }) => [name, inputs]));
  const restart = turn.restart
    .filter(({ name }) => services[name]?.established)
    .map(({ name, inputs }) => ({ name, inputs: lastGoodInputs.get(name) ?? inputs }));
  const stop = turn.restart.map(({ name }) => name).filter((name) => !services[name]?.established);
  Object.assign(turn, { phase: 'write', writes, stop, restart, restarted: 0 });
}

async function runSteps<Context>(
  workload: Workload,
  turn: Turn,
  { target, context }: TurnPlans<Context>,
  when: 'turn-start' | 'turn-end',
): Promise<Stop | undefined> {
  for (const step of target.steps ?? []) {
    if (step.when !== when || turn.stepsDone.includes(step.name)) continue;
    const stop = await step.run(context);
    if (stop) return withRetry(stop);
    turn.stepsDone.push(step.name);
    workload.save();
  }
  return undefined;
}

async function unspared({ machine }: Workload, turn: Turn, plan: WorkloadPlan<never>): Promise<Stop | undefined> {
  for (const { name, spare } of plan.services ?? []) {
    const reason = turn.restart.some((each) => each.name === name) ? await spare?.(machine) : undefined;
    if (reason !== undefined) return waiting(`${name} cannot be restarted now: ${reason}`, 10);
  }
  return undefined;
}

async function write(workload: Workload, turn: Turn): Promise<void> {
  for (const name of turn.stop) await workload.stop(name);
  await workload.write(turn.writes);
  for (const { name } of turn.restart) delete workload.journal.services[name]?.watch;
  turn.phase = 'restart';
}

/** Gives a `Stop` when the hook's time is up, the reason when the service failed, and nothing when it is healthy. */
async function restartNext(
  workload: Workload,
  turn: Turn,
  service: ServicePlan,
  inputs: string[],
): Promise<Stop | string | undefined> {
  const { journal, machine } = workload;
  const { name } = service;
  const before = journal.services[name];
  const restarted = before?.watch && !before.restartRequested && before.digest === inputsDigest(inputs, journal);
  if (!restarted) await workload.restart(name, inputs);
  const record = journal.services[name];
  if (!record?.watch) throw new Error(`${name} was restarted and is not watched`);

  for (;;) {
    const verdict = await look(machine, service, record.watch, STEADY_MS);
    if (verdict.kind === 'healthy') break;
    if (verdict.kind === 'failed')
      return `${name} failed: ${await withLastError(machine, name, record.watch.since, verdict.reason)}`;
    if (workload.secondsLeft() === 0) return waiting(`restarted ${name}; ${verdict.reason}`, 1);
    await machine.sleep(POLL_MS);
  }
  const refusal = turn.failure === undefined ? await service.verify?.(machine) : undefined;
  if (refusal !== undefined) return `${name} failed: ${refusal}`;
  Object.assign(record, { established: true, watch: undefined });
  return undefined;
}

/** Takes the turn one phase or one service further. Gives a `Stop` when it must go on in a later hook. */
async function advance<Context>(workload: Workload, turn: Turn, plans: TurnPlans<Context>): Promise<Stop | undefined> {
  if (turn.phase === 'prepare') {
    const stop =
      (await unspared(workload, turn, plans.target)) ?? (await runSteps(workload, turn, plans, 'turn-start'));
    if (stop?.kind === 'waiting' && workload.machine.now() - turn.startedAt < PREPARE_TIMEOUT_MS) return stop;
    Object.assign(turn, stop ? { phase: 'finish', failure: stop.message } : { phase: 'write' });
    return undefined;
  }
  if (turn.phase === 'write') {
    await write(workload, turn);
    return undefined;
  }
  const next = turn.restart[turn.restarted];
  if (!next) {
    turn.phase = 'finish';
    return undefined;
  }
  const plan = turn.failure === undefined ? plans.target : plans.lastGood;
  const service = plan.services?.find(({ name }) => name === next.name) ?? { name: next.name };
  const outcome = await restartNext(workload, turn, service, next.inputs);
  if (typeof outcome === 'object') return outcome;
  if (outcome === undefined) turn.restarted += 1;
  else fail(workload, turn, plans.lastGood, outcome);
  return undefined;
}

/** A snap that cannot be had is at once. A full disk never is, and would stop the way back too. */
function isTheChangesFault({ message }: MachineError, turn: Turn, now: number): boolean {
  if (/ENOSPC|no space/i.test(message) || turn.phase === 'prepare') return false;
  const refreshing = turn.failure === undefined && Object.keys(turn.writes).some((key) => kindOf(key) === 'snap');
  return refreshing || now - turn.startedAt > MACHINE_PATIENCE_MS;
}

/** A file that was edited by hand between two hooks would be proved in place of the change. It is put back once. */
function undoEdits({ machine }: Workload, turn: Turn): void {
  if (turn.phase !== 'restart' || turn.rewritten) return;
  const isEdited = ([key, to]: [string, Changes[string]]): boolean =>
    kindOf(key) === 'file' && !!to && machine.readFile(key.slice('file:'.length)) !== to.value;
  if (Object.entries(turn.writes).some(isEdited))
    Object.assign(turn, { phase: 'write', restarted: 0, rewritten: true });
}

/** Carries the journal's turn on from wherever it stands. Gives a `Stop` unless it has ended, well or rolled back. */
export async function continueTurn<Context>(
  workload: Workload,
  turn: Turn,
  plans: TurnPlans<Context>,
  retry: string,
): Promise<Stop | undefined> {
  const { journal } = workload;
  undoEdits(workload, turn);
  while (turn.phase !== 'finish') {
    const stop = await advance(workload, turn, plans).catch((error: unknown) => {
      if (!(error instanceof MachineError) || !isTheChangesFault(error, turn, workload.machine.now())) throw error;
      fail(workload, turn, plans.lastGood, error.message);
      return undefined;
    });
    workload.save();
    if (stop) return stop;
  }
  const stop = await runSteps(workload, turn, plans, 'turn-end');
  if (stop) return stop;

  const { token, id, settings, failure, suspects } = turn;
  if (failure === undefined) journal.applied = settings ?? journal.applied;
  else
    journal.failures[settings ? 'change' : 'repair'] = {
      of: settings ? id : turn.content,
      reason: failure,
      retry,
      suspects,
    };
  journal.lastTurn = { token, id, ok: failure === undefined, rolledBack: settings && failure !== undefined };
  journal.turn = undefined;
  workload.save();
  return undefined;
}
