import { blocked, type ActionResults, type Machine, type Probe } from 'charmkit';
import { serviceOf } from '../../../shared/kubernetes/components/component.js';
import { apiReady } from '../../../shared/kubernetes/health.js';
import { copiesOf, spareCopy } from '../copies.js';
import { asAdmin, type ActionContext, type Outcome } from './admin.js';

const TIMEOUT_MS = 120_000;
const POLL_MS = 500;

/** From each program to the Python charm's name for it in the results. */
const PROGRAMS = [
  ['kube-apiserver', 'api-server'],
  ['kube-controller-manager', 'controller-manager'],
  ['kube-scheduler', 'kube-scheduler'],
] as const;

/** Gives the reason why the new process is not up. */
async function restartAndWait(machine: Machine, service: string, health?: Probe): Promise<string | undefined> {
  const old = (await machine.serviceState(service)).invocation;
  await machine.restartService(service);
  const deadline = machine.monotonic() + TIMEOUT_MS;
  for (;;) {
    await machine.sleep(POLL_MS);
    const { running, invocation } = await machine.serviceState(service);
    const reason = running && invocation !== old ? await health?.(machine) : 'it is not running';
    if (reason === undefined || machine.monotonic() > deadline) return reason;
  }
}

export function restart(context: ActionContext): Outcome {
  return asAdmin(context, async (_api, access) => {
    const { identity, host } = context.facts;
    for (const [program] of PROGRAMS) {
      const copies = identity && host.address !== undefined && copiesOf(context, host.address, identity);
      const reason = copies ? await spareCopy(program, copies)(context.machine) : undefined;
      if (reason !== undefined) return blocked(`nothing was restarted: ${reason}`);
    }
    const results: ActionResults = {};
    for (const [program, key] of PROGRAMS) {
      const health = program === 'kube-apiserver' ? apiReady(access) : undefined;
      const reason = await restartAndWait(context.machine, serviceOf(program), health);
      if (reason !== undefined) return blocked(`${program} did not come back: ${reason}; see its journal`);
      results[key] = { status: 'restarted' };
    }
    return results;
  });
}
