// The commands of an upgrade: the snap store and apt's holds.
import { trialBinary } from '../../shared/kubernetes/upgrade/trial.js';
import type { MemoryMachine } from '../../../lib/testing/index.js';
import { readFlags } from './binaries.js';
import type { Host } from './host.js';
import type { SimulatedKubernetes } from './kubernetes.js';
import { SimulatedSnapd } from './snapd.js';

/**
 * `releases` gives a channel's newest version, or `null` if the channel is closed. A channel that it lacks has patch
 * release 0.
 */
export function equipForUpgrades(
  machine: MemoryMachine,
  host: Host,
  kubernetes: SimulatedKubernetes,
  releases: ReadonlyMap<string, string | null>,
): void {
  const newest = (channel: string): string | null | undefined =>
    releases.has(channel) ? releases.get(channel) : `${channel.split('/')[0]}.0`;

  const firstVersion = machine.newestVersion;
  machine.newestVersion = (channel) => newest(channel) ?? firstVersion(channel);
  const snapd = new SimulatedSnapd(machine);
  machine.defineCommand('snap', ([verb, name = '', ...rest]) => {
    if (name === '--hold') return undefined;
    const flags = readFlags(rest);
    if (verb === 'list') return snapd.list(name);
    if (verb === 'revert') return snapd.revert(name, flags.get('revision'));
    const channel = flags.get('channel') ?? machine.snaps.get(name)?.channel ?? '';
    const version = newest(channel);
    if (!version) return { exitCode: 1, stderr: `error: snap "${name}" is not available on ${channel}` };
    if (verb === 'refresh') return snapd.refresh(name, version);
    machine.files.set(`${flags.get('target-directory')}/${name}.snap`, { content: version, mode: 0o600 });
    const binary = trialBinary(name as Parameters<typeof trialBinary>[0], channel);
    machine.defineCommand(binary, (args) =>
      kubernetes.run({ ...host, snapVersion: () => machine.readFile(binary) }, name, args),
    );
  });
  machine.defineCommand('apt-mark', ([, ...names]) => {
    const unknown = names.find((name) => !machine.packages.has(name));
    if (unknown) return { exitCode: 100, stderr: `E: Unable to locate package ${unknown}` };
    for (const name of names) machine.files.set(`/var/lib/dpkg/held/${name}`, { content: '', mode: 0o644 });
  });
  machine.defineCommand('unsquashfs', ([, folder = '', snap = '']) => {
    const content = machine.readFile(snap) ?? '';
    machine.files.set(`${folder}/${folder.split('/').at(-1)}`, { content, mode: 0o755 });
  });
}
