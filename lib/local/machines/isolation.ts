import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type Cgroup, childCgroups, hostCgroups, removeCgroups } from './cgroups.js';
import { BRIDGE_ADDRESS } from './network.js';
import { asset, errorCode, waitUntil } from './system.js';
import type { LaunchOptions } from './types.js';

const FORMAT = 1;
const RECORD = 'isolation.json';

/** In the launched process, runs a command on the host's network. isolate.sh keeps that namespace open. */
export const ON_HOST_NETWORK = ['nsenter', '--net=/proc/1/fd/9'];

interface Isolation {
  readonly format: number;
  readonly pid: number;
  /** The start time, which tells this process from a later one with the same pid. */
  readonly started: string | undefined;
  /** The parents of the machines' cgroups. */
  readonly cgroups: readonly Cgroup[];
}

export function readIsolation(directory: string): Isolation | undefined {
  const file = join(directory, RECORD);
  if (!existsSync(file)) return undefined;
  const record = JSON.parse(readFileSync(file, 'utf8')) as Isolation;
  if (record.format !== FORMAT) {
    throw new Error(
      `${file} has format ${record.format}, and this release reads ${FORMAT}; use the release that wrote it`,
    );
  }
  return record;
}

/** Undefined once the process has ended. */
function startTime(pid: number): string | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    const boot = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
    return fields[0] === 'Z' ? undefined : `${boot}/${fields[19]}`;
  } catch (error) {
    if (errorCode(error) === 'ENOENT' || errorCode(error) === 'ESRCH') return undefined;
    throw error;
  }
}

function isAlive(record: Isolation | undefined): boolean {
  return record?.started !== undefined && startTime(record.pid) === record.started;
}

export function isRunning(directory: string): boolean {
  return isAlive(readIsolation(directory));
}

/** Starts a command in private network, process and mount namespaces. Every machine that it creates ends with it. */
export async function launchIsolated(options: LaunchOptions): Promise<ChildProcess> {
  const { directory, command, args, env, stdio = 'ignore' } = options;
  if (isRunning(directory)) throw new Error(`the machines in ${directory} are still running; destroy them first`);
  await teardown(directory);
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  chmodSync(directory, 0o700);
  const cgroups = childCgroups(hostCgroups(), `juju-local-${randomBytes(4).toString('hex')}`);

  const file = join(directory, RECORD);
  const script = [asset('scripts/isolate.sh'), 'outside', file, BRIDGE_ADDRESS, command, ...args];
  const child = spawn('/bin/sh', script, { env, stdio, detached: true });
  if (child.pid !== undefined) {
    const record: Isolation = { format: FORMAT, pid: child.pid, started: startTime(child.pid), cgroups };
    writeFileSync(`${file}.draft`, JSON.stringify(record));
    renameSync(`${file}.draft`, file);
  }
  await once(child, 'spawn');
  return child;
}

function runningPid(directory: string): number {
  const record = readIsolation(directory);
  if (!record || !isAlive(record)) throw new Error(`no machines are running in ${directory}`);
  return record.pid;
}

/** The command line that runs a program as if the launched process had started it. */
export function commandInside(directory: string, argv: readonly string[]): [string, string[]] {
  const namespaces = `/proc/${runningPid(directory)}/ns`;
  return ['nsenter', [`--mount=${namespaces}/mnt`, `--pid=${namespaces}/pid_for_children`, '--', ...argv]];
}

/** The command line that runs a host program where it can reach the machines. */
export function commandOnNetwork(directory: string, command: string, args: readonly string[]): [string, string[]] {
  return ['nsenter', [`--net=/proc/${runningPid(directory)}/ns/net`, '--', command, ...args]];
}

/** Ends every process, and removes the cgroups and the directory. The mounts go with their namespaces. */
export async function teardown(directory: string): Promise<void> {
  const record = readIsolation(directory);
  if (!record) return;
  try {
    if (isAlive(record)) process.kill(-record.pid, 'SIGKILL');
  } catch (error) {
    if (errorCode(error) !== 'ESRCH') throw error;
  }
  await waitUntil(`process ${record.pid} to end`, () => !isAlive(record));
  await removeCgroups(record.cgroups);
  await rm(directory, { recursive: true, force: true, maxRetries: 5 });
}
