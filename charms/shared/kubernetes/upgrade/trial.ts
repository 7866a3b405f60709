// The programs of another release, unpacked beside the installed ones so that flags can be tried on them.
import { blocked, type CommandResult, type Machine, type MachineReader, type Stop } from 'charmkit';
import type { Component } from '../flags/index.js';

const DIRECTORY = '/var/lib/charmkit-kubernetes/trial';
export const DOWNLOAD = { timeoutMs: 15 * 60_000 };

const folderOf = (channel: string): string => `${DIRECTORY}/${channel.replaceAll('/', '-')}`;

export const trialBinary = (component: Component, channel: string): string =>
  `${folderOf(channel)}/${component}/${component}`;

export const hasTrials = (machine: MachineReader): boolean => machine.listDirectory(DIRECTORY).length > 0;
export const removeTrials = (machine: Machine): void => machine.remove(DIRECTORY);

export function failureOf({ exitCode, stderr, ended }: CommandResult): string | undefined {
  return exitCode === 0 ? undefined : stderr.trim().replace(/\s+/g, ' ').slice(-200) || ended;
}

export async function trialVersion(
  machine: MachineReader,
  component: Component,
  channel: string,
): Promise<string | undefined> {
  return /\d+\.\d+\.\d+/.exec((await machine.run(trialBinary(component, channel), ['--version'])).stdout)?.[0];
}

/** `snap download` goes to the store by itself, and so knows nothing of the proxies that snapd was given. */
async function storeEnvironment(machine: Machine): Promise<Record<string, string>> {
  const env: Record<string, string> = {};
  for (const name of ['http', 'https']) {
    const proxy = await machine.snapOption('system', `proxy.${name}`);
    if (proxy) env[`${name}_proxy`] = proxy;
  }
  const store = await machine.snapOption('system', 'proxy.store');
  const assertion = store ? await machine.run('snap', ['known', 'store', `store=${store}`]) : undefined;
  const url = /^url: (\S+)$/m.exec(assertion?.stdout ?? '')?.[1];
  return url ? { ...env, UBUNTU_STORE_URL: url } : env;
}

async function unpack(machine: Machine, component: Component, channel: string): Promise<string | undefined> {
  const folder = folderOf(channel);
  const snap = `${folder}/${component}.snap`;
  machine.remove(`${folder}/${component}`);
  const download = ['download', component, `--channel=${channel}`, `--target-directory=${folder}`];
  const env = await storeEnvironment(machine);
  const failure =
    failureOf(await machine.run('snap', [...download, `--basename=${component}`], { ...DOWNLOAD, env })) ??
    failureOf(await machine.run('unsquashfs', ['-d', `${folder}/${component}`, snap], DOWNLOAD));
  machine.remove(snap);
  return failure ?? ((await trialVersion(machine, component, channel)) ? undefined : 'its program does not run');
}

/** Fetches those that are not there yet. */
export async function fetchTrials(
  machine: Machine,
  components: readonly Component[],
  channel: string,
): Promise<Stop | undefined> {
  for (const component of components) {
    const isThere = machine.fileMode(trialBinary(component, channel)) !== undefined;
    if (isThere && (await trialVersion(machine, component, channel))) continue;
    const failure = await unpack(machine, component, channel);
    if (failure) return blocked(`cannot fetch ${component} from ${channel} to try its flags: ${failure}`);
  }
  return undefined;
}
