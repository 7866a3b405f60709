import { expect, test } from '@jest/globals';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, ROOT } from '../../e2e/support/controller.js';
import { CONTROL_PLANE, serviceOf, WORKER } from '../../e2e/support/cluster.js';
import { type Model, SLOW_MS } from './model.js';

export const INTEGRATOR = 'azure-integrator';
const KUBELET_FILE = '/var/snap/kubelet/common/cloud-config.conf';

const PROGRAMS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'containerd', 'kubelet'];
const PATIENCE_MS = 600_000;

/** The README's cluster, with the machines that its units go to. */
export const MACHINES = { [INTEGRATOR]: ['0'], [CONTROL_PLANE]: ['1', '2', '3'], [WORKER]: ['4', '5'] };
export const NODES = [...MACHINES[CONTROL_PLANE], ...MACHINES[WORKER]];

/** Each unit's workload status and message, or what its daemon is busy with. */
export async function statesOf(model: Model): Promise<Record<string, string>> {
  const states = Object.entries(await model.units()).map(([name, unit]) => {
    const [daemon, { current, message = '' }] = [unit['juju-status'].current, unit['workload-status']];
    return [name, ['idle', 'error'].includes(daemon) ? `${current}: ${message}` : daemon];
  });
  return Object.fromEntries(states);
}

/** Waits until the units of each application are idle in a state that matches. A failed hook ends the wait. */
export async function untilStates(
  model: Model,
  wanted: Record<string, RegExp>,
  timeoutMs = PATIENCE_MS,
): Promise<void> {
  let failed: string[] = [];
  const reached = async () => {
    const states = await statesOf(model);
    failed = Object.entries(states).flatMap(([unit, state]) => (state.startsWith('error') ? `${unit} ${state}` : []));
    if (failed.length > 0) return true;
    for (const [application, pattern] of Object.entries(wanted)) {
      const own = Object.keys(states).filter((unit) => unit.startsWith(`${application}/`));
      if (own.length === 0 || !own.every((unit) => pattern.test(states[unit]))) throw new Error(JSON.stringify(states));
    }
    return true;
  };
  await eventually('the units to settle', reached, timeoutMs);
  expect(failed).toEqual([]);
}

/** Every unit is active, and the integrator says that this many clients run its values. */
export function untilApplied(model: Model, clients: number, timeoutMs?: number): Promise<void> {
  const integrator = new RegExp(`^active: .*applied on ${clients}/${clients} units`);
  return untilStates(model, { [INTEGRATOR]: integrator, [CONTROL_PLANE]: /^active/, [WORKER]: /^active/ }, timeoutMs);
}

/** Waits until the kubelets of these machines are given these cloud settings. */
export async function untilCloudConfig(model: Model, machines: string[], wanted: object): Promise<void> {
  const written = async () => {
    for (const text of await model.onMachines(machines, `cat ${KUBELET_FILE}`))
      expect(JSON.parse(text)).toMatchObject(wanted);
    return true;
  };
  await eventually(`cloud-config.conf to have ${Object.keys(wanted).join(', ')}`, written, PATIENCE_MS);
}

export async function untilUnrelated(model: Model, application: string, endpoint: string): Promise<void> {
  const gone = async () => !(await model.status()).applications[application].relations?.[endpoint];
  await eventually(`${application}:${endpoint} to lose its relation`, gone, PATIENCE_MS / 2);
}

/** Notes which processes run now. The result gives those that have been started again since, as `MACHINE program`. */
export async function watchRestarts(model: Model): Promise<() => Promise<string[]>> {
  const script = PROGRAMS.map((program) => `echo ${program} $(systemctl show -P InvocationID ${serviceOf(program)})`);
  const read = async () =>
    (await model.onMachines(NODES, script.join('; '))).flatMap((text, index) =>
      text.split('\n').map((line) => `${NODES[index]} ${line}`),
    );
  const before = await read();
  return async () =>
    (await read()).filter((line) => !before.includes(line)).map((line) => line.split(' ', 2).join(' '));
}

const logOf = (model: Model): Promise<string> => model.juju('debug-log', '--replay', '--no-tail');

export async function failedHooks(model: Model): Promise<string[]> {
  return (await logOf(model)).match(/hook "[^"]+" \(via hook dispatching script: dispatch\) failed.*/g) ?? [];
}

/** Jest's `test`. The models are removed at the end, so a failure first saves their status and log. */
export function testWithLogs(models: Model[], name: string, body: () => Promise<void>): void {
  const keepingLogs = async () => {
    try {
      await body();
      // A file takes minutes, and Jest reports only at its end.
      process.stderr.write(`passed: ${name}\n`);
    } catch (error) {
      const directory = join(ROOT, 'build/juju-logs');
      mkdirSync(directory, { recursive: true });
      for (const model of models) {
        const status = await model.juju('status', '--relations');
        const file = join(directory, `${model.name}.log`);
        writeFileSync(file, `${status}\n${await logOf(model)}`);
        process.stderr.write(`failed: ${name}\n${String(error)}\nThe log is in ${file}.\n${status}\n`);
      }
      throw error;
    }
  };
  test(name, keepingLogs, 2 * SLOW_MS);
}
