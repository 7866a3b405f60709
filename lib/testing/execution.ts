import { readFileSync } from 'node:fs';
import { dispatch } from '../charm/dispatch.js';
import type { Charm } from '../index.js';
import type { JujuBoundary } from '../juju/boundary.js';
import type { Run } from '../model/index.js';
import { declared } from '../plan/compiler-options.js';
import { assetPath } from '../plan/compilers.js';
import { RUNTIME_DIRECTORY, type ManagedMachine } from '../plan/machine.js';
import { MISTAKE } from '../plan/mistake.js';
import type { Faults } from './faults.js';

export const WAKE_HOOK = 'charmkit-wake';

/**
 * One hook, action or wake-up that has run.
 *
 * @example
 * const hook = await model.step();
 * console.log(hook?.unit, hook?.name, hook?.result);
 */
export interface HookRecord {
  unit: string;
  /** `config-changed`, an action's name, or `charmkit-wake`. */
  name: string;
  remoteUnit?: string;
  result: 'done' | 'failed' | 'killed';
  /** Why it failed. */
  error?: string;
  /** It ran to its end, and Juju then refused its writes. */
  refused?: boolean;
  /** True if a fault that the test set in `model.faults` struck this hook. */
  faulted: boolean;
  toolCalls: number;
  /** How many points the hook passed at which a fault can strike. `Faults` says what a point is. */
  points: number;
}

/** Ends a hook as SIGKILL would. Every later call of that hook throws it too, so catching it gains nothing. */
class Killed extends Error {}

interface Execution {
  record: HookRecord;
  reboot: boolean;
  /** A message about a mistake in the charm, which a real unit would only show in its status. */
  mistake?: string;
}

const ONLY_READS = new Set<string | symbol>([
  ...['hostname', 'environment', 'now', 'monotonic', 'readFile', 'fileDigest', 'fileMode', 'listDirectory'],
  ...['serviceState', 'serviceLog', 'snap', 'snapOption', 'packageVersion', 'ownerOf', 'archiveVersion'],
]);

export function boundaryOf(run: Run, env = run.env, beforeCall?: (args: readonly string[]) => void): JujuBoundary {
  const lent = new Map<string, string>();
  const readFile = (path: string): string => {
    const content = lent.get(path);
    if (content === undefined) throw new Error(`${path} was not lent`);
    return content;
  };
  return {
    env,
    call(tool, args, stdin) {
      beforeCall?.(args);
      return run.call(tool, args, { stdin, readFile });
    },
    withFile(content, use) {
      const path = `/run/charmkit/lent-${lent.size}`;
      lent.set(path, content);
      try {
        return use(path);
      } finally {
        lent.delete(path);
      }
    },
  };
}

/** Runs the charm for an operation that has begun, and finishes it. */
export async function execute(run: Run, charm: Charm, machine: ManagedMachine, faults: Faults): Promise<Execution> {
  const { unit, operation } = run;
  const name = operation.kind === 'exec' ? WAKE_HOOK : operation.name;
  const remoteUnit = operation.kind === 'hook' ? operation.relation?.remoteUnit : undefined;
  const record: HookRecord = { unit, name, remoteUnit, result: 'done', faulted: false, toolCalls: 0, points: 0 };
  let dead = false;
  let mistake: string | undefined;

  const reach = (isPoint: boolean): void => {
    dead ||= run.rebootNow;
    if (isPoint && !dead) {
      record.points++;
      for (const fault of faults.pass(unit, name, 'point')) {
        record.faulted = true;
        dead ||= fault.kind === 'kill';
        fault.act?.();
      }
    }
    if (dead) throw new Killed(`${name} on ${unit} was killed`);
  };
  const env = operation.kind === 'exec' ? { ...run.env, JUJU_DISPATCH_PATH: `hooks/${name}` } : run.env;
  const juju = boundaryOf(run, env, (args) => {
    reach(true);
    mistake ??= args.find((arg) => arg.includes(MISTAKE));
    record.toolCalls++;
  });
  const guarded = new Proxy(machine, {
    get(target, key): unknown {
      const member: unknown = Reflect.get(target, key);
      if (typeof member !== 'function') return member;
      return (...args: unknown[]): unknown => {
        // The charm is not packed here, so its directory has no programs to install.
        const source = key === 'copyFile' ? String(args[0]) : '';
        if (source.startsWith(`${env.JUJU_CHARM_DIR}/`) && machine.fileMode(source) === undefined) return undefined;
        if (source !== '' && declared.assets.some((asset) => assetPath(asset) === source)) {
          reach(true);
          return machine.writeFile(String(args[1]), readFileSync(source, 'utf8'), Number(args[2]));
        }
        // The framework's notes to its own wake-ups change nothing that a charm manages.
        const isNote = key === 'writeFile' && String(args[0]).startsWith(`${RUNTIME_DIRECTORY}/`);
        reach(!ONLY_READS.has(key) && !isNote);
        return member.apply(target, args);
      };
    },
  });

  let exitCode: number | 'killed';
  try {
    exitCode = await dispatch(charm, juju, guarded);
  } catch (error) {
    if (!(error instanceof Killed)) throw error;
    exitCode = 'killed';
  }
  // A hook that was killed counts as killed even if the charm caught the error.
  if (dead) exitCode = 'killed';
  dead = true;
  const commitFails = exitCode === 0 && faults.pass(unit, name, 'commit').length > 0;
  // Juju sees a killed wake-up as a command that ended, and commits what it had sent.
  const seen = exitCode === 'killed' && operation.kind === 'exec' ? 137 : exitCode;
  const outcome = run.finish({ exitCode: seen, commitError: commitFails ? 'the commit was lost' : undefined });
  record.faulted ||= commitFails;
  if (exitCode === 'killed') record.result = 'killed';
  else if (exitCode !== 0 || (outcome.result === 'failed' && (operation.kind !== 'action' || outcome.refused))) {
    record.result = 'failed';
    record.error = outcome.error ?? `exit status ${exitCode}`;
    record.refused = exitCode === 0;
  }
  return { record, reboot: outcome.reboot, mistake };
}
