import { refuse, type Stop } from 'charmkit';

/** Minor versions of Kubernetes 1 whose flags these charms know. */
export const OLDEST_MINOR = 28;
const NEWEST_MINOR = 36;

export interface Channel {
  /** In full, such as `1.34/stable`. */
  name: string;
  minor: number;
}

const CHANNEL = /^v?1\.([1-9]\d)(?:\/(stable|candidate|beta|edge)(\/[a-z0-9][a-z0-9.-]*)?)?$/;

/** Reads the `channel` option. A track alone means its stable risk, as it does to snapd. */
export function parseChannel(text: string): Channel | Stop {
  const refusal = (rule: string): Stop =>
    refuse({ option: 'channel', value: text, rule, remedy: 'set one such as 1.34/stable' });
  const [, digits, risk = 'stable', branch = ''] = CHANNEL.exec(text.trim().toLowerCase()) ?? [];
  // `latest` is refused too: it could cross a minor version with no upgrade.
  if (!digits) return refusal('a channel is a minor version and one of stable, candidate, beta and edge');
  const minor = Number(digits);
  if (minor < OLDEST_MINOR || minor > NEWEST_MINOR) {
    return refusal(`this charm runs Kubernetes 1.${OLDEST_MINOR} to 1.${NEWEST_MINOR}`);
  }
  return { name: `1.${minor}/${risk}${branch}`, minor };
}

/** The minor version in `1.34.3`, `v1.34.3`, `1.34/stable` or `Kubernetes v1.34.3`. */
export function minorOf(text: string): number | undefined {
  const digits = /(?<![\d.])1\.(\d+)/.exec(text)?.[1];
  return digits === undefined ? undefined : Number(digits);
}
