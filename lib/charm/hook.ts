import type { JujuBoundary } from '../juju/boundary.js';
import { applicationOf } from '../juju/names.js';

export const WAKE_HOOK = 'charmkit-wake';
const THOROUGH_HOOKS = ['update-status', 'start', 'leader-elected', 'upgrade-charm'];

/** What a hook or an action is about. */
export interface HookEvent {
  name: string;
  /** Such as `db:5`. */
  relation?: string;
  remoteApplication?: string;
  /** Absent when it is the other application's bag that changed. */
  remoteUnit?: string;
  /** In `relation-departed`. It is this unit when this unit is the one that leaves. */
  departingUnit?: string;
  secret?: { uri: string; label?: string; revision?: number };
  storage?: { id: string; location: string };
}

/** What Juju's environment says about this run. */
export interface Hook extends HookEvent {
  isAction: boolean;
  thorough: boolean;
  unit: string;
  application: string;
  charmDir: string;
  /** A relation that Juju may still list, though it is over. */
  brokenRelation?: string;
}

export function hookOf(env: JujuBoundary['env']): Hook {
  const [kind, name = ''] = (env.JUJU_DISPATCH_PATH ?? '').split('/');
  const unit = env.JUJU_UNIT_NAME ?? '';
  // Juju sets the variables that do not apply to empty strings.
  const relation = env.JUJU_RELATION_ID || undefined;
  return {
    name,
    isAction: kind === 'actions',
    thorough: kind === 'hooks' && THOROUGH_HOOKS.includes(name),
    unit,
    application: applicationOf(unit),
    charmDir: env.JUJU_CHARM_DIR ?? '.',
    relation,
    remoteApplication: env.JUJU_REMOTE_APP || undefined,
    remoteUnit: env.JUJU_REMOTE_UNIT || undefined,
    departingUnit: env.JUJU_DEPARTING_UNIT || undefined,
    secret: env.JUJU_SECRET_ID
      ? {
          uri: env.JUJU_SECRET_ID,
          label: env.JUJU_SECRET_LABEL || undefined,
          revision: Number(env.JUJU_SECRET_REVISION) || undefined,
        }
      : undefined,
    storage: env.JUJU_STORAGE_ID ? { id: env.JUJU_STORAGE_ID, location: env.JUJU_STORAGE_LOCATION ?? '' } : undefined,
    brokenRelation: name.endsWith('-relation-broken') ? relation : undefined,
  };
}

export function eventOf({
  name,
  relation,
  remoteApplication,
  remoteUnit,
  departingUnit,
  secret,
  storage,
}: Hook): HookEvent {
  return { name, relation, remoteApplication, remoteUnit, departingUnit, secret, storage };
}
