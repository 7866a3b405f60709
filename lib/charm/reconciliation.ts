import type { Session } from './session.js';
import type { WriteGuard } from './write-guard.js';

/** One hook's work on the secrets that the application and the unit own. */
export interface Reconciliation {
  session: Session;
  guard: WriteGuard;
  /** The plan is whole, so what it leaves out can go. */
  complete: boolean;
  /** The rollout is paused. */
  paused: boolean;
  /** Juju may have kept changes to secrets from a hook whose other writes it dropped. */
  distrust: boolean;
  /** The labels of the secrets that such a hook made. */
  madeEarlier: readonly string[];
  /** Called before each such change, with the label if it makes a secret that must not outlast its plan. */
  changing(made?: string): void;
  /** The labels of the secrets that have lost a reader in this hook. */
  revokedFrom: Set<string>;
}
