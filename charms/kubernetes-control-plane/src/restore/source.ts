// Where a restore takes the data from.
import { blocked, isStop, MachineError, refuse, type Stop } from 'charmkit';
import type { Contents } from '../../../shared/kubernetes/etcd-file/contents.js';
import { EtcdTools } from '../../../shared/kubernetes/etcd-file/tools.js';
import { Bucket, keyIn, type Place } from '../backup/bucket.js';
import { readStamp } from '../backup/stamp.js';
import { hasQuorum, peerAt, type Site } from '../etcd/client.js';
import { newestOf, votesIn, type Survivor } from '../etcd/recover.js';
import type { StepContext } from '../types.js';
import { misfitOf, type Target } from './fitness.js';

/** The founder's own copy of a snapshot, which no retention removes and nobody can change after it was verified. */
export const COPIES = '/var/lib/etcd/to-restore';
const DRAFT = `${COPIES}/draft.db`;
const MAX_LENGTH = 1024;

export interface Source {
  founder: string;
  file?: string;
  /** For the operator. */
  description: string;
  /** The units that had a vote, and do not answer. */
  silent?: string[];
  /** The names of the keys that a snapshot's Secrets are encrypted with. */
  encryptionKeys?: string[];
}

/** The survivor with the newest data. Unlike the recovery that needs no operator, it waits for no unit. */
export async function survivorSource(site: Site): Promise<Source | Stop> {
  const survivors: Survivor[] = [];
  const silent: string[] = [];
  const leaving: string[] = [];
  for (const { name, peerUrl, ...unit } of site.units) {
    const peer = peerUrl === undefined ? undefined : peerAt(site, peerUrl);
    const members = await peer?.members();
    if (peer && members && (await hasQuorum(site, peer.url)))
      return blocked(`etcd has a quorum, so there is nothing to bring back; to go back in time, give snapshot=PATH`);
    const revision = members && votesIn(members, name) ? await peer?.revision() : undefined;
    if (revision === undefined) silent.push(...(unit.mayHoldData ? [name] : []));
    else if (unit.leaving) leaving.push(name);
    else survivors.push({ unit: name, revision });
  }
  const founder = newestOf(survivors);
  if (founder !== undefined) {
    const { revision } = survivors.find(({ unit }) => unit === founder) as Survivor;
    return { founder, description: `the data of ${founder}, at revision ${revision}`, silent };
  }
  if (leaving.length === 0)
    return blocked("no unit that has etcd's data answers; give snapshot=PATH, from list-snapshots");
  const remedy = `remove ${silent.join(', ')} with --force, and it restores the quorum by itself`;
  return blocked(`only ${leaving.join(', ')} has etcd's data, and it is being removed; ${remedy}`);
}

async function fetchCopy(context: StepContext, given: string, place: Place | Stop | undefined): Promise<Stop | void> {
  const { machine, unit } = context;
  const refusal = (rule: string, remedy: string): Stop => refuse({ option: 'snapshot', value: given, rule, remedy });
  const listed = 'give one from list-snapshots';
  if (given.length > MAX_LENGTH || given.includes('\0'))
    return refusal(`a path is text of at most ${MAX_LENGTH} characters`, listed);
  if (/^s3:/i.test(given)) {
    if (!place) return refusal('s3 is not related', `run: juju integrate ${unit.application}:s3 s3-integrator`);
    if (isStop(place)) return blocked(place.message);
    const key = keyIn(place, given);
    if (key === undefined) return refusal(`it must begin with s3://${place.bucket}/`, listed);
    return new Bucket(context, place).download(key, DRAFT);
  }
  if (!given.startsWith('/')) return refusal('it must be an absolute path or an s3:// address', listed);
  if (machine.fileMode(given) === undefined)
    return refusal(`${unit.name} has no such file`, `copy it there with juju scp, or ${listed}`);
  machine.copyFile(given, DRAFT, 0o600);
}

function describe(given: string, { stamp, keys, sha256 }: Contents): string {
  const date = readStamp(stamp)?.date;
  return `${given}, with ${keys} keys and sha256 ${sha256}${date ? `, last stamped at ${date}` : ''}`;
}

/** Verifies a copy of the snapshot. With `keep`, the copy stays for the restore. */
export async function snapshotSource(
  context: StepContext,
  given: string,
  { place, target, keep }: { place: Place | Stop | undefined; target: Target; keep: boolean },
): Promise<Source | Stop> {
  const { machine, unit } = context;
  const tools = new EtcdTools(machine);
  try {
    await machine.installPackages(['etcd-client']);
    const stop = await fetchCopy(context, given, place);
    if (stop) return stop;
    const contents = await tools.verify(DRAFT).catch((error: unknown) => {
      if (error instanceof MachineError) return blocked(`${given} is damaged: ${error.message}; use another snapshot`);
      throw error;
    });
    if (isStop(contents)) return contents;
    const misfit = misfitOf(contents, target);
    if (misfit !== undefined) return blocked(`${given} cannot be restored here: ${misfit}`);
    const file = `${COPIES}/${contents.sha256}.db`;
    if (keep) await tools.move(DRAFT, file);
    return {
      founder: unit.name,
      file,
      description: describe(given, contents),
      encryptionKeys: contents.encryptionKeys,
    };
  } finally {
    machine.remove(DRAFT);
  }
}
