// Moves snaps between the patch releases of one channel. snapd keeps the revision from before a refresh, so going back
// needs no store. https://snapcraft.io/docs/managing-updates
import { blocked, waiting, type Machine, type Stop } from 'charmkit';
import { machineRecord } from '../records.js';
import { DOWNLOAD, failureOf } from './trial.js';

/** By snap. */
type Revisions = Record<string, string>;

/** The last two releases that this machine has run, the newer one last. snapd keeps no more than that. */
const revisionsRecord = machineRecord<{ release: string; revisions: Revisions }[]>('snap-revisions');

async function revisionOf(machine: Machine, snap: string): Promise<string | undefined> {
  const { stdout } = await machine.run('snap', ['list', snap]);
  return stdout.split('\n')[1]?.split(/\s+/)[2];
}

async function changeSnap(machine: Machine, verb: string, snap: string, ...flags: string[]): Promise<Stop | undefined> {
  const failure = failureOf(await machine.run('snap', [verb, snap, '--ignore-running', ...flags], DOWNLOAD));
  if (failure === undefined) return undefined;
  // snapd carries a change on when the hook that asked for it is killed.
  return (failure.includes('change in progress') ? waiting : blocked)(`cannot ${verb} the snap ${snap}: ${failure}`);
}

/** Notes the installed revisions as those of `release`. */
export async function noteRevisions(machine: Machine, snaps: readonly string[], release: string): Promise<Stop | void> {
  const revisions: Revisions = {};
  for (const snap of snaps) {
    const revision = await revisionOf(machine, snap);
    if (revision === undefined) return waiting(`waiting for snapd to list the snap ${snap}`);
    revisions[snap] = revision;
  }
  const others = revisionsRecord.read(machine)?.filter((each) => each.release !== release) ?? [];
  revisionsRecord.write(machine, [...others.slice(-1), { release, revisions }]);
}

export const revisionsOf = (machine: Machine, release: string): Revisions | undefined =>
  revisionsRecord.read(machine)?.find((each) => each.release === release)?.revisions;

/** Tries every snap, and gives the first failure. snapd also puts back the options that the revision last had. */
export async function revertSnaps(machine: Machine, revisions: Revisions): Promise<Stop | undefined> {
  let stop: Stop | undefined;
  for (const [snap, revision] of Object.entries(revisions)) {
    if ((await revisionOf(machine, snap)) === revision) continue;
    const failure = await changeSnap(machine, 'revert', snap, `--revision=${revision}`);
    stop ??= failure;
  }
  return stop;
}

/** A refresh that names its snap goes past a hold, and also to a revision that was reverted. */
export async function refreshSnaps(machine: Machine, snaps: readonly string[]): Promise<Stop | undefined> {
  for (const snap of snaps) {
    const stop = await changeSnap(machine, 'refresh', snap);
    if (stop) return stop;
  }
  return undefined;
}
