// Followers may get their shared settings from another application than their leader does.
import { KEYS } from '../rollout/protocol.js';
import { digest } from '../plan/digest.js';
import { blocked, type Stop } from '../plan/outcome.js';
import { parseVersioned } from '../plan/versioned.js';
import type { Session } from './session.js';
import type { Survey } from './survey.js';
import type { TurnSource } from './turn-source.js';

/** What a leader tells followers whose source is not its own. */
export interface Upstream {
  version: 1;
  source: string;
  /** The source's name, as the leader knows it. */
  application: string;
  values: Record<string, unknown>;
}

/** An application has another name in each model that uses it, so it tells its clients this. */
export const identityOf = ({ juju }: Session, application: string): string =>
  digest([juju.env.JUJU_MODEL_UUID, application]);

/** The application that this unit gets its shared settings from. */
export function sourceOf(session: Session): { id: string; application: string } | undefined {
  const [bags] = session.bags(session.charm.rollout?.reportsTo);
  if (!bags) return undefined;
  const application = bags.application();
  return { id: bags.app()[KEYS.source] ?? identityOf(session, application), application };
}

export function upstreamOf(session: Session, { target }: Survey): Upstream | undefined {
  const source = sourceOf(session);
  const values = source && target && session.charm.rollout?.mustMatch?.(target.value);
  return values && { version: 1, source: source.id, application: source.application, values };
}

/** With one source, a difference is only a change on its way. With two, it lasts until an operator ends it. */
export function mismatchOf(session: Session, world: Survey, turns: TurnSource | undefined): Stop[] {
  if (!turns?.following) return [];
  const theirs = parseVersioned<Upstream>(turns.bags.app()[KEYS.upstream], "the leader's shared settings", 1);
  const ours = theirs && upstreamOf(session, world);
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
