// snapd's revisions: what `snap list`, `snap refresh` and `snap revert` do within one channel.
// https://github.com/canonical/snapd/blob/master/overlord/snapstate/snapstate.go
import type { CommandResult } from 'charmkit';
import type { MemoryMachine } from '../../../lib/testing/index.js';

type Answer = Partial<CommandResult> | undefined;

const failure = (message: string): Answer => ({ exitCode: 1, stderr: `error: ${message}\n` });
const revisionOf = (version: string): string =>
  String(version.split('.').reduce((number, part) => number * 100 + Number(part), 0));

export class SimulatedSnapd {
  /** By snap: the one other revision that snapd keeps, with the options that it had. */
  private readonly kept = new Map<string, { version: string; args?: string }>();

  constructor(private readonly machine: MemoryMachine) {}

  list(name: string): Answer {
    const snap = this.machine.snaps.get(name);
    if (!snap) return failure('no matching snaps installed');
    const row = [name, snap.version, revisionOf(snap.version), snap.channel, 'canonical**', 'held'];
    return { stdout: `Name  Version  Rev  Tracking  Publisher  Notes\n${row.join('  ')}\n` };
  }

  async refresh(name: string, version: string): Promise<Answer> {
    if (this.machine.snaps.get(name)?.version === version) return { stderr: `snap "${name}" has no updates available` };
    if (this.machine.diskFull) return failure('cannot perform the following tasks: no space left on device');
    await this.link(name, version, await this.machine.snapOption(name, 'args'));
    return undefined;
  }

  async revert(name: string, revision: string | undefined): Promise<Answer> {
    const kept = this.kept.get(name);
    if (revision === revisionOf(this.machine.snaps.get(name)?.version ?? '')) {
      return failure(`cannot revert "${name}": already on requested revision`);
    }
    if (!kept || revisionOf(kept.version) !== revision) {
      return failure(`cannot revert "${name}": cannot find revision ${revision} for snap "${name}"`);
    }
    await this.link(name, kept.version, kept.args);
    return undefined;
  }

  /** Makes a revision the current one, which restarts the snap's daemon. */
  private async link(name: string, version: string, args: string | undefined): Promise<void> {
    const { machine } = this;
    const { channel = '', version: old = '' } = machine.snaps.get(name) ?? {};
    const oldArgs = await machine.snapOption(name, 'args');
    if (args !== oldArgs) await machine.setSnapOption(name, 'args', args);
    this.kept.set(name, { version: old, args: oldArgs });
    machine.snaps.set(name, { channel, version });
    const daemon = `snap.${name}.daemon`;
    if (machine.process(daemon)) await machine.restartService(daemon);
  }
}
