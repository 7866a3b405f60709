// What snapd and systemd demand of the way in which a plan is applied. These functions only decide.
import { kindOf, type Changes } from '../resources.js';

/** A snap must be installed before its files and options exist. Until it is, the journal must not list it. */
export const isNewSnap = (key: string, recorded: object): boolean => kindOf(key) === 'snap' && !(key in recorded);

/** A refresh restarts the snap's daemon, so it comes after the files and options that the new version needs. */
export function inWriteOrder(changes: Changes, recorded: object): string[] {
  const rank = (key: string): number => (isNewSnap(key, recorded) ? 0 : kindOf(key) === 'snap' ? 2 : 1);
  return Object.keys(changes).sort((a, b) => rank(a) - rank(b));
}

/** systemd reads its unit files again only when told to. */
export const needsReload = (changes: Changes): boolean =>
  Object.keys(changes).some((key) => key.startsWith('file:/etc/systemd/'));

/** A snap's daemon keeps trying to start from the time of its install, and succeeds as soon as it has its options. */
export const startsItsService = (key: string): boolean => kindOf(key) === 'snap-option';

/** A snap that cannot be fetched usually has a channel that does not exist, so waiting will not help. */
export const fetchesSnap = (changes: Changes): boolean => Object.keys(changes).some((key) => kindOf(key) === 'snap');

export const isDiskFull = ({ message }: Error): boolean => /ENOSPC|no space/i.test(message);

/** Whether an operator's word for a service names this one. snapd calls the daemon of `site` `snap.site.daemon`. */
export const namesService = (name: string, service: string): boolean =>
  name === '*' ||
  service === name ||
  service.split('.').some((part) => part === name && part !== 'snap' && part !== 'daemon');
