// What apt, snapd and systemd demand of the way in which a plan is applied. These functions only decide.
import { ANY_VERSION, kindOf, type Changes } from '../resources.js';

const isDownload = (key: string): boolean => ['snap', 'package', 'archive'].includes(kindOf(key));

/** A first download may fail, and leaves nothing. Until it has succeeded, the journal must not list it. */
export const isFirstDownload = (key: string, recorded: object): boolean => isDownload(key) && !(key in recorded);

const WRITE_ORDER = ['user', 'directory', 'archive', 'new snap', 'other', 'snap'];

/**
 * A snap must be installed before its files and options exist.
 * A refresh restarts the snap's daemon, so it comes after the files and options that the new version needs.
 */
export function inWriteOrder(keys: readonly string[], recorded: object): string[] {
  function rank(key: string): number {
    const kind = kindOf(key) === 'snap' && !(key in recorded) ? 'new snap' : kindOf(key);
    return WRITE_ORDER.indexOf(WRITE_ORDER.includes(kind) ? kind : 'other');
  }
  return keys.toSorted((a, b) => rank(a) - rank(b));
}

/** systemd reads its unit files again only when told to. */
export const needsReload = (changes: Changes): boolean =>
  Object.keys(changes).some((key) => key.startsWith('file:/etc/systemd/'));

/** A snap's daemon keeps trying to start from the time of its install, and succeeds as soon as it has its options. */
export const startsItsService = (key: string): boolean => kindOf(key) === 'snap-option';

/** A download that fails usually has a channel, a version or a sum that does not exist, so waiting will not help. */
export const fetchesVersion = (changes: Changes): boolean =>
  Object.entries(changes).some(([key, to]) => isDownload(key) && to && to.value !== ANY_VERSION);

export const isDiskFull = ({ message }: Error): boolean => /ENOSPC|no space/i.test(message);

/** Whether an operator's word for a service names this one. snapd calls the daemon of `site` `snap.site.daemon`. */
export const namesService = (name: string, service: string): boolean =>
  name === '*' ||
  service === name ||
  service.split('.').some((part) => part === name && part !== 'snap' && part !== 'daemon');
