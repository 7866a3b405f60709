import type { Participant } from '../rollout/participant.js';
import type { Session } from './session.js';
import { PEER_KEYS } from './stored.js';

/** The narrow view of a hook that lib/rollout works with. */
export function participantOf(session: Session): Participant {
  const { hook, juju, charm, machine } = session;
  return {
    name: hook.unit,
    application: hook.application,
    modelUuid: juju.env.JUJU_MODEL_UUID ?? '',
    isLeader: session.isLeader,
    goalState: session.goalState,
    agreedSettings: session.agreedSettings,
    now: () => machine.now(),
    monotonic: () => machine.monotonic(),
    peer: () => session.peer(),
    hasRole: (role) => charm.rollout?.[role] !== undefined,
    related: (role) => session.bags(charm.rollout?.[role]),
    shared: ({ value }) => charm.rollout?.shared?.(value),
    mustMatch: ({ value }) => charm.rollout?.mustMatch?.(value),
    shareAgreedSettings: (settings) => session.peer()?.putJson('app', PEER_KEYS.settings, settings),
    wake: (seconds) => session.wake(seconds),
    tidy: (message) => session.tidy(message),
  };
}
