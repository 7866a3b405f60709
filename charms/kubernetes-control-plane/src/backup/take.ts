// One backup: a verified snapshot, the identity beside it, and their copies in the bucket.
import { hash } from 'node:crypto';
import { isStop, MachineError, type Machine, type Stop } from 'charmkit';
import { BACKUPS } from '../../../shared/kubernetes/backups.js';
import { ETCD_DATA } from '../../../shared/kubernetes/components/etcd.js';
import { STAMP_KEY, type Contents } from '../../../shared/kubernetes/etcd-file/contents.js';
import { dataFileIn, EtcdTools } from '../../../shared/kubernetes/etcd-file/tools.js';
import { isAiling } from '../etcd/client.js';
import type { StepContext } from '../types.js';
import { Bucket, type Place } from './bucket.js';
import { exportIdentity } from './export.js';
import type { Stamp } from './stamp.js';

/** A file gets its name only once it is verified, so whatever has a snapshot's name is whole. */
const DRAFT = `${BACKUPS}/.draft.db`;
const SCHEDULED = /^scheduled-\d{8}T\d{6}Z\.db$/;
const MIB = 2 ** 20;
/** What a snapshot must leave free. etcd, which usually has the same disk, takes 64 MB at a time for its log. */
const MARGIN_BYTES = 256 * MIB;

export interface Job {
  kind: 'scheduled' | 'manual';
  stamp: Stamp;
  place?: Place | Stop;
  /** How many scheduled snapshots stay. Undefined removes none. */
  keep?: number;
  /** The path of the snapshot that a failed attempt saved. If it is still whole, no other is taken. */
  resumes?: string;
}

export interface Taken {
  path?: string;
  contents?: Contents;
  identity?: string;
  address?: string;
  /** Each part is tried whatever became of the others, so a bucket that is down still leaves a snapshot on the unit. */
  failures: string[];
}

const identityBeside = (snapshot: string): string => snapshot.replace(/\.db$/, '.identity');

/** The files past the retention. The newest is kept by name, since a clock that was wrong may have dated others later. */
export function expired(names: readonly string[], newest: string, keep = Infinity): string[] {
  const others = names.filter((name) => SCHEDULED.test(name) && name !== newest).sort();
  const old = others.slice(0, Math.max(0, others.length - (keep - 1)));
  return old.flatMap((name) => [identityBeside(name), name]).filter((name) => names.includes(name));
}

/** Throws if a snapshot would fill the disk. A size that cannot be read is no reason to go without a backup. */
async function checkRoom(machine: Machine, remedy: string): Promise<void> {
  const stat = async (...args: string[]): Promise<number[]> =>
    (await machine.run('stat', args)).stdout.match(/\d+/g)?.map(Number) ?? [];
  // The directory may not be there yet.
  machine.writeFile(DRAFT, '', 0o600);
  const [blocks, blockSize] = await stat('--file-system', '--format=%a %S', DRAFT);
  const [size] = await stat('--format=%s', dataFileIn(ETCD_DATA));
  if (blocks === undefined || blockSize === undefined || size === undefined) return;
  const [free, needed] = [Math.floor((blocks * blockSize) / MIB), Math.ceil((size + MARGIN_BYTES) / MIB)];
  if (free < needed)
    throw new MachineError(`${BACKUPS} has ${free} MiB free, and a snapshot needs ${needed}; ${remedy}`);
}

async function save(machine: Machine, { stamp, keep }: Job, path: string): Promise<Contents> {
  if (await isAiling(machine)) throw new MachineError("this unit's etcd member is down, or has no quorum");
  const tools = new EtcdTools(machine);
  try {
    await checkRoom(machine, `delete older ones, or grow the disk${keep ? ', or lower backup-keep' : ''}`);
    await tools.put(STAMP_KEY, JSON.stringify(stamp));
    await tools.save(DRAFT);
    const contents = await tools.verify(DRAFT);
    await tools.move(DRAFT, path);
    return contents;
  } finally {
    machine.remove(DRAFT);
  }
}

async function wholeAt(machine: Machine, path: string | undefined): Promise<Pick<Taken, 'path' | 'contents'>> {
  try {
    return path === undefined ? {} : { path, contents: await new EtcdTools(machine).verify(path) };
  } catch (error) {
    if (error instanceof MachineError) return {};
    throw error;
  }
}

export async function takeBackup(context: StepContext, job: Job): Promise<Taken> {
  const { kind, stamp, place, keep, resumes } = job;
  const { machine, config } = context;
  const leftover = await wholeAt(machine, resumes);
  const path = leftover.path ?? `${BACKUPS}/${kind}-${stamp.date.replace(/[-:]/g, '')}.db`;
  const name = path.slice(BACKUPS.length + 1);
  const taken: Taken = { failures: [] };
  async function attempt(work: () => Promise<Stop | void>): Promise<void> {
    try {
      const stop = await work();
      if (stop) taken.failures.push(stop.message);
    } catch (error) {
      if (!(error instanceof MachineError)) throw error;
      taken.failures.push(error.message);
    }
  }

  function prune(count: number | undefined): void {
    for (const old of expired(machine.listDirectory(BACKUPS), name, count)) machine.remove(`${BACKUPS}/${old}`);
  }

  await attempt(async () => {
    // A lower `keep` must free a disk that is too full to save on. This one does not count until it is saved.
    if (keep !== undefined) prune(keep + 1);
    Object.assign(taken, { contents: leftover.contents ?? (await save(machine, job, path)), path });
    prune(keep);
  });
  const { contents } = taken;
  if (!contents) return taken;

  await attempt(async () => {
    const sealed = config['backup-secret'] === undefined ? undefined : exportIdentity(context, stamp.cluster);
    if (sealed === undefined || isStop(sealed)) return sealed;
    machine.writeFile(identityBeside(path), `${sealed}\n`, 0o600);
    taken.identity = identityBeside(path);
  });
  await attempt(async () => {
    if (!place || isStop(place)) return place;
    const bucket = new Bucket(context, place);
    // The identity goes first, so that no snapshot in the bucket is without it.
    if (taken.identity)
      await bucket.upload(identityBeside(name), taken.identity, hash('sha256', machine.readFile(taken.identity) ?? ''));
    await bucket.upload(name, path, contents.sha256);
    taken.address = bucket.addressOf(name);
    // After any failure the older ones stay, since they may be the only ones with an identity.
    if (keep === undefined || taken.failures.length > 0) return;
    for (const old of expired(await bucket.list(), name, keep)) await bucket.remove(old);
  });
  return taken;
}
