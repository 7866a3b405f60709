// Records all that a hook learns from Juju and from its machine, so that the test kit can run it again.
import type { JujuBoundary } from '../juju/boundary.js';
import { processBoundary } from '../juju/process-boundary.js';
import type { ManagedMachine } from '../plan/machine.js';
import { ubuntuMachine } from '../workload/ubuntu/machine.js';
import type { Charm } from './definition.js';
import { dispatch } from './dispatch.js';

/** One call of a hook tool, or of a method of the machine. */
export interface RecordedCall {
  to: 'juju' | 'machine';
  name: string;
  args: readonly unknown[];
  /** The method gave a promise. */
  later?: boolean;
  value?: unknown;
  error?: { name: string; message: string };
}

export interface Recording {
  version: 1;
  charm: string;
  env: JujuBoundary['env'];
  calls: RecordedCall[];
}

function noting<T>(calls: RecordedCall[], call: RecordedCall, perform: () => T): T {
  calls.push(call);
  const gave = (value: unknown): unknown => {
    // The charm may change what it was given.
    call.value = structuredClone(value);
    return value;
  };
  const threw = (error: unknown): never => {
    call.error = { name: (error as Error).name, message: (error as Error).message };
    throw error;
  };
  try {
    const result = perform();
    if (result instanceof Promise) call.later = true;
    return (result instanceof Promise ? result.then(gave, threw) : gave(result)) as T;
  } catch (error) {
    return threw(error);
  }
}

/** Runs one hook or action, and gives its exit code and its recording. */
export async function dispatchRecorded(
  charm: Charm,
  juju: JujuBoundary,
  machine: ManagedMachine,
): Promise<{ exitCode: number; recording: Recording }> {
  const calls: RecordedCall[] = [];
  const recordedJuju: JujuBoundary = {
    env: juju.env,
    withFile: (content, use) => juju.withFile(content, use),
    call: (name, args, stdin) => noting(calls, { to: 'juju', name, args }, () => juju.call(name, args, stdin)),
  };
  const recordedMachine = new Proxy(machine, {
    get(target, name: string): unknown {
      const method = Reflect.get(target, name) as (...args: unknown[]) => unknown;
      return (...args: unknown[]) => noting(calls, { to: 'machine', name, args }, () => method.apply(target, args));
    },
  });
  const exitCode = await dispatch(charm, recordedJuju, recordedMachine);
  return { exitCode, recording: { version: 1, charm: charm.name, env: { ...juju.env }, calls } };
}

/** The entry point of a packed charm while the operator wants failed hooks recorded. The file holds secrets. */
export async function mainRecorded(charm: Charm, file: string): Promise<void> {
  const { exitCode, recording } = await dispatchRecorded(charm, processBoundary, ubuntuMachine);
  if (exitCode !== 0) ubuntuMachine.writeFile(file, JSON.stringify(recording), 0o600);
  process.exit(exitCode);
}
