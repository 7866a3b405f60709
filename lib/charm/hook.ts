import type { JujuBoundary } from '../juju/boundary.js';

export const WAKE_HOOK = 'charmkit-wake';
const THOROUGH_HOOKS = ['update-status', 'start', 'leader-elected', 'upgrade-charm'];

/** What Juju's environment says about this run. */
export interface Hook {
  name: string;
  isAction: boolean;
  thorough: boolean;
  unit: string;
  application: string;
  charmDir: string;
  relation?: string;
  remoteUnit?: string;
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
    remoteUnit: env.JUJU_REMOTE_UNIT || undefined,
    brokenRelation: name.endsWith('-relation-broken') ? relation : undefined,
  };
}

export const applicationOf = (unit: string): string => unit.slice(0, unit.indexOf('/'));

export function inUnitOrder(units: Iterable<string>): string[] {
  const numbered = [...units].map((unit) => [Number(unit.slice(unit.indexOf('/') + 1)), unit] as const);
  return numbered.sort(([a], [b]) => a - b).map(([, unit]) => unit);
}
