import { isStop, type Context, type Stop } from 'charmkit';
import { drainRecord } from '../../kubernetes/drain.js';
import { hasTrials } from '../../kubernetes/upgrade/trial.js';
import { parseChannel, type Channel } from '../../kubernetes/version.js';
import type { NodeDeclaration } from '../declaration.js';
import type { Host } from '../host.js';
import type { Approval, Upgradable } from './declaration.js';

export interface UpgradeFacts {
  /** What the option asks for. */
  wanted: Channel | Stop;
  approval?: Approval;
  hasTrials: boolean;
  /** A drain has begun, and the Node has not been opened since. */
  drained: boolean;
}

export interface Release {
  channel: Channel;
  /** The snaps are held, so within a channel they move only when this does. */
  patchRelease?: string;
}

export function observeUpgrade({ config, appState, machine }: Context<NodeDeclaration & Upgradable>): UpgradeFacts {
  return {
    wanted: parseChannel(config.channel),
    approval: appState.upgrade,
    hasTrials: hasTrials(machine),
    drained: drainRecord.read(machine) !== undefined,
  };
}

/** Another minor version takes effect only once it is approved. Until then the other settings go on without it. */
export function releaseOf(
  { upgrade, host }: { upgrade: UpgradeFacts; host: Host },
  previous: Release | undefined,
): Release | Stop {
  const { wanted, approval } = upgrade;
  if (isStop(wanted)) return wanted;
  if (approval?.minor === wanted.minor) return { channel: wanted, patchRelease: approval.patchRelease };
  if (!previous || !host.hasKubelet) return { channel: wanted };
  const channel = wanted.minor === previous.channel.minor ? wanted : previous.channel;
  return { channel, patchRelease: previous.patchRelease };
}

export function isUpgrading({ upgrade: { approval } }: { upgrade: UpgradeFacts }, { channel }: Release): boolean {
  return approval !== undefined && approval.minor !== channel.minor;
}
