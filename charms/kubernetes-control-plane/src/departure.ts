// A unit that is being removed stays until the cluster can do without it.
import { blocked, keepTrying, MachineError, type HandlerContext, type Stop } from 'charmkit';
import { KubernetesApi } from '../../shared/kubernetes/api.js';
import { WEBHOOK_SERVICE } from '../../shared/kubernetes/components/api-server.js';
import { serviceOf } from '../../shared/kubernetes/components/component.js';
import { peerUrl } from '../../shared/kubernetes/etcd.js';
import { PATHS } from '../../shared/kubernetes/paths.js';
import { unitsWithTokens } from '../../shared/kubernetes/tokens.js';
import { connectionFrom } from '../../shared/kubernetes/upgrade/node-access.js';
import { machineRecord } from '../../shared/kubernetes/records.js';
import { isApiReady } from './copies.js';
import type { ControlPlane } from './declaration.js';
import { leaveEtcd, startIfDead } from './etcd/leave.js';
import { ownMemberRecord } from './etcd/own-member.js';
import { stayingUnits } from './peers.js';
import { ownRestoreRecord } from './restore/state.js';
import type { StepContext } from './types.js';

const WAIT_SECONDS = 15;
/** No unit gets a turn while this one is being removed, and a turn may be what the other API servers lack. */
const PATIENCE_MS = 10 * 60_000;
/** Time for the workers to hear of an API server that has only just come up. */
const HAND_OVER_MS = 10_000;

/** When this unit first stayed for the sake of its API server. */
const heldSince = machineRecord<number>('departure');

/** `successors` are the addresses of the units that stay. They are known only with the built-in etcd. */
async function isLastApiServer(context: StepContext, successors: readonly string[] | undefined): Promise<boolean> {
  const { machine } = context;
  const admin = connectionFrom(machine, PATHS.adminKubeconfig);
  if (!admin || !(await isApiReady(machine, admin, '127.0.0.1'))) return false;
  if (!successors) {
    // A unit stores its tokens through its own API server, as soon as that is ready.
    const started = await unitsWithTokens(new KubernetesApi(machine, admin));
    return started.length > 0 && !stayingUnits(context).some((unit) => started.includes(unit));
  }
  for (const address of successors) if (await isApiReady(machine, admin, address)) return false;
  return true;
}

/** Why this unit's API server has to go on running, if it has to. */
async function handOverApi(context: StepContext, successors?: readonly string[]): Promise<Stop | undefined> {
  const { machine } = context;
  const since = heldSince.read(machine);
  if (!(await isLastApiServer(context, successors))) {
    const known = ownMemberRecord.read(machine)?.otherVoters ?? [];
    const areNew = successors?.every((address) => !known.includes(peerUrl(address))) ?? since !== undefined;
    if (areNew) await machine.sleep(HAND_OVER_MS);
    return undefined;
  }
  if (since === undefined) heldSince.write(machine, machine.monotonic());
  else if (Math.abs(machine.monotonic() - since) > PATIENCE_MS) return undefined;
  return blocked('no unit that stays has a ready API server');
}

/** A unit that has to stay may be the only one that serves. A program that has no flags has never run. */
async function keepServing({ machine }: StepContext): Promise<void> {
  if (ownRestoreRecord.read(machine)?.suspended) return;
  for (const program of ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'] as const) {
    if (!(await machine.snapOption(program, 'args'))) return;
    if (program === 'kube-apiserver') await startIfDead(machine, WEBHOOK_SERVICE);
    await startIfDead(machine, serviceOf(program));
  }
}

async function tryToLeave(context: StepContext, isHeld: boolean): Promise<Stop | undefined> {
  try {
    if (ownMemberRecord.read(context.machine)) return await leaveEtcd(context, (to) => handOverApi(context, to));
    return isHeld ? await handOverApi(context) : undefined;
  } catch (error) {
    // A full disk must not let the unit go with the only copy of the data.
    if (error instanceof MachineError) return blocked(error.message);
    throw error;
  }
}

/**
 * For the `stop` hook. Juju gives a unit no way to put off its removal but a hook that fails, which it then runs again.
 * When no unit stays, the application may be what is being removed, so nothing holds this one.
 */
export async function depart(context: HandlerContext<ControlPlane, unknown, unknown>): Promise<void> {
  const isHeld = stayingUnits(context).some((name) => name !== context.unit.name);
  let obstacle: Stop | undefined;
  await keepTrying(context, isHeld ? WAIT_SECONDS : 0, async () => {
    obstacle = await tryToLeave(context, isHeld);
    return obstacle?.kind === 'waiting' ? obstacle.message : undefined;
  });
  if (!obstacle || !isHeld) return;
  await keepServing(context).catch((error: unknown) => context.log(String(error), 'WARNING'));
  const message = `this unit cannot leave yet: ${obstacle.message}`;
  context.tools.statusSet('unit', 'waiting', message);
  throw new Error(message);
}
