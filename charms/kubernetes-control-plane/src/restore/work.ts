// What a restore does on one machine. Each function may be killed anywhere, and run again.
import { blocked, keepTrying, MachineError, waiting, type Machine, type Stop } from 'charmkit';
import { serviceOf } from '../../../shared/kubernetes/components/component.js';
import { ETCD_DATA, ETCD_SERVICE } from '../../../shared/kubernetes/components/etcd.js';
import { dataFileIn, EtcdTools } from '../../../shared/kubernetes/etcd-file/tools.js';
import { memberName, peerUrl } from '../../../shared/kubernetes/etcd.js';
import { RELOADER } from '../../../shared/kubernetes/reloader/config.js';
import { hasQuorum, siteOf, tlsOnMachine } from '../etcd/client.js';
import { ownMemberRecord, updateOwnMember } from '../etcd/own-member.js';
import { peersOf } from '../peers.js';
import { noteKeysIn } from '../rotation/borrowed.js';
import type { StepContext } from '../types.js';
import { COPIES } from './source.js';
import { keptDataOf, ownRestoreRecord, type OwnRestore, type Restore } from './state.js';

const DRAFT = '/var/lib/etcd/restoring';
const RETRY_SECONDS = 2;
/** These write to the cluster from what they have cached, so they are stopped. Their clients come first. */
const STOPPED = ['kube-controller-manager', 'kube-scheduler', 'kube-apiserver'] as const;
const STOPPED_SERVICES = [...STOPPED.map(serviceOf), ETCD_SERVICE];
/** These go on serving the machine's pods, and are only restarted afterwards. */
const RESTARTED = ['kubelet', 'kube-proxy'] as const;

function update(machine: Machine, changes: OwnRestore): void {
  ownRestoreRecord.write(machine, { ...ownRestoreRecord.read(machine), ...changes });
}

const hasData = (machine: Machine, directory: string): boolean =>
  machine.listDirectory(`${directory}/member/wal`).length > 0;

/** Notes what will have to be started again. A program that has no flags yet must not be. */
export async function suspend({ machine }: StepContext): Promise<void> {
  const stale: string[] = [];
  if (ownMemberRecord.read(machine)) stale.push(ETCD_SERVICE);
  for (const component of [...STOPPED, ...RESTARTED])
    if (await machine.snapOption(component, 'args')) stale.push(serviceOf(component));
  if ((await machine.serviceState(RELOADER)).running) stale.push(RELOADER);
  update(machine, { suspended: true, stale });
}

export async function stopAll(context: StepContext): Promise<Stop | undefined> {
  const { machine } = context;
  // Without a quorum they take a minute to stop by themselves, and they have nothing to save.
  const doomed = STOPPED.map(serviceOf);
  await machine.run('systemctl', ['stop', '--no-block', ...doomed]);
  await machine.run('systemctl', ['kill', '--signal=KILL', ...doomed]);
  for (const service of STOPPED_SERVICES) await machine.stopService(service);
  // A service that is still stopping no longer counts as running, but etcd writes to its file until it has gone.
  return keepTrying(context, 10, async () => {
    const { stdout } = await machine.run('systemctl', ['show', ETCD_SERVICE, '--property=MainPID', '--value']);
    return Number(stdout) > 0 ? 'restoring: waiting for etcd to stop' : undefined;
  });
}

/** Once the kept data is there, whatever is in its old place came from an attempt that was interrupted. */
async function setAside({ machine, log }: StepContext, restore: Restore): Promise<void> {
  const [tools, kept] = [new EtcdTools(machine), keptDataOf(restore)];
  if (hasData(machine, ETCD_DATA) && !hasData(machine, kept)) await tools.move(ETCD_DATA, kept);
  machine.remove(ETCD_DATA);
  if (!hasData(machine, kept)) return;
  log(`kept the data that the restore replaces in ${kept}`);
  // The file may be damaged, which may be why the operator restores.
  await tools.seal(dataFileIn(kept)).catch((error: unknown) => log(`it is no snapshot: ${String(error)}`, 'WARNING'));
}

/** Two clusters must not serve at once. A member without a quorum serves nothing, so it is not waited for. */
async function awaitOldCluster(context: StepContext): Promise<Stop | undefined> {
  const site = siteOf(context, tlsOnMachine(context.machine));
  for (const { unit, address } of peersOf(context)) {
    if (await hasQuorum(site, peerUrl(address)))
      return waiting(`restoring: waiting for ${unit} to stop its etcd`, RETRY_SECONDS);
  }
  return undefined;
}

export async function found(context: StepContext, restore: Restore, address: string): Promise<Stop | void> {
  const { machine, unit } = context;
  const stop = await awaitOldCluster(context);
  if (stop) return stop;
  const [name, url, kept] = [memberName(unit.name), peerUrl(address), keptDataOf(restore)];
  const source = restore.open?.file ?? dataFileIn(hasData(machine, kept) ? kept : ETCD_DATA);
  const tools = new EtcdTools(machine);
  try {
    await tools.restore(source, DRAFT, {
      name,
      url,
      token: `${restore.date}-${restore.number}`,
      revision: restore.revision,
    });
    await noteKeysIn(context, dataFileIn(DRAFT));
    await setAside(context, restore);
    await tools.move(DRAFT, ETCD_DATA);
  } catch (error) {
    if (!(error instanceof MachineError)) throw error;
    return blocked(`cannot restore etcd: ${error.message}; put that right, or run restore with another snapshot`);
  }
  ownMemberRecord.write(machine, { initialCluster: `${name}=${url}`, founder: false, voter: true });
  update(machine, { data: restore.number, suspended: undefined });
  machine.remove(COPIES);
}

/** The steps for etcd's membership then do the rest, as for any member that has lost its data. */
export async function join(context: StepContext, restore: Restore): Promise<void> {
  const { machine } = context;
  await setAside(context, restore);
  for (const leftover of [COPIES, DRAFT]) machine.remove(leftover);
  updateOwnMember(machine, {
    founder: false,
    voter: false,
    rejoining: true,
    trouble: undefined,
    noQuorumSince: undefined,
    otherVoters: undefined,
  });
  const stale = ownRestoreRecord.read(machine)?.stale?.filter((service) => service !== ETCD_SERVICE);
  update(machine, { data: restore.done, suspended: undefined, stale });
}

export async function resume({ machine }: StepContext): Promise<void> {
  update(machine, { suspended: undefined });
}

export async function startAgain({ machine }: StepContext, services: readonly string[]): Promise<void> {
  for (const service of services) {
    // One that was stopped, and runs again, has already been started on the new data.
    const isFresh = STOPPED_SERVICES.includes(service) && (await machine.serviceState(service)).running;
    if (!isFresh) await machine.restartService(service);
  }
  update(machine, { stale: ownRestoreRecord.read(machine)?.stale?.filter((service) => !services.includes(service)) });
}
