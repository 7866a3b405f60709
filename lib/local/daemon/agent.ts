import type { Run, RunOutcome } from '../../model/index.js';
import { messageOf } from '../errors.js';
import type { Guest } from './guest.js';
import { type Ending, runProcess } from './process.js';

/** One hook, action or command under way on a unit. */
export interface Activity {
  run: Run;
  /** Kills its process. */
  abort: AbortController;
}

export interface Performed {
  ending: Ending;
  outcome: RunOutcome;
}

function argvOf({ unit, operation, env }: Run, guest: Guest): string[] | undefined {
  if (operation.kind === 'exec') return ['/bin/bash', '-c', '--', operation.command];
  if (!guest.hasCharmFile(unit, 'metadata.yaml')) throw new Error('charm missing from disk');
  const script = ['dispatch', `${operation.kind}s/${operation.name}`].find((path) => guest.hasCharmFile(unit, path));
  if (script) return [`${env.JUJU_CHARM_DIR}/${script}`];
  if (operation.kind === 'action') throw new Error(`action not implemented on unit "${unit}"`);
  return undefined;
}

async function execute({ run, abort }: Activity, guest: Guest): Promise<Ending> {
  guest.prepareUnit(run.unit, run.charm);
  const argv = argvOf(run, guest);
  if (!argv) return { exitCode: 0, stdout: '', stderr: '' };
  const onLine = run.operation.kind === 'hook' ? run.log.bind(run) : undefined;
  return runProcess(guest.machine, {
    argv,
    cwd: run.env.JUJU_CHARM_DIR ?? '/',
    env: run.env,
    signal: abort.signal,
    onLine,
  });
}

/** Runs the process of an operation that the model has begun, and tells the model how it ended. */
export async function perform(activity: Activity, guest: Guest): Promise<Performed> {
  const ending = await execute(activity, guest).catch((error: unknown): Ending => {
    activity.run.log('stderr', messageOf(error));
    return { exitCode: 1, stdout: '', stderr: `${messageOf(error)}\n` };
  });
  return { ending, outcome: activity.run.finish(ending) };
}
