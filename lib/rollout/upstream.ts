// Followers may get their shared settings from another application than their leader does.
import { digest } from '../plan/digest.js';
import { blocked, type Stop } from '../plan/outcome.js';
import type { TurnSource } from './follower.js';
import type { Intent, Participant } from './participant.js';
import { KEYS, type Upstream } from './protocol.js';
import { upstreamIn } from './wire.js';

/** An application has another name in each model that uses it, so it tells its clients this. */
export const identityOf = ({ modelUuid }: Participant, application: string): string => digest([modelUuid, application]);

/** The application that this unit gets its shared settings from. */
export function sourceOf(self: Participant): { id: string; application: string } | undefined {
  const [bags] = self.related('reportsTo');
  if (!bags) return undefined;
  const application = bags.application();
  return { id: bags.app()[KEYS.source] ?? identityOf(self, application), application };
}

export function upstreamOf(self: Participant, { target }: Intent): Upstream | undefined {
  const source = sourceOf(self);
  const values = source && target && self.mustMatch(target);
  return values && { version: 1, source: source.id, application: source.application, values };
}

/** With one source, a difference is only a change on its way. With two, it lasts until an operator ends it. */
export function mismatchOf(self: Participant, intent: Intent, turns: TurnSource | undefined): Stop[] {
  if (!turns?.following) return [];
  const theirs = upstreamIn(turns.bags.app());
  const ours = theirs && upstreamOf(self, intent);
  if (!theirs || !ours || ours.source === theirs.source) return [];

  const shown = (value: unknown): string => JSON.stringify(value ?? null);
  const differences = Object.keys(ours.values)
    .filter((name) => name in theirs.values && shown(ours.values[name]) !== shown(theirs.values[name]))
    .map((name) => `${name} is ${shown(ours.values[name])}, not ${shown(theirs.values[name])}`);
  if (differences.length === 0) return [];
  return [
    blocked(
      `${ours.application} gives other values than ${turns.bags.application()} has from ${theirs.application}: ` +
        `${differences.join('; ')}; give both the same values, or relate both applications to one of them`,
    ),
  ];
}
