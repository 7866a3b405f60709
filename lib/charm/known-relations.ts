import { endpointOf } from '../juju/names.js';
import type { HookTools } from '../juju/tools.js';
import type { Hook } from './hook.js';
import type { StoredUnitState } from './stored.js';

const numberOf = (id: string): number => Number(id.slice(id.indexOf(':') + 1));

/** Juju's default interval between two `update-status` hooks. */
const SPOT_CHECK_MS = 300_000;
const REFRESHING_HOOKS = /-relation-(created|broken)$|^(start|leader-elected|stop|remove)$/;

/** Which relations there are. A hook says when that changes, so the hooks in between need not ask about each endpoint. */
export class KnownRelations {
  private readonly known: NonNullable<StoredUnitState['relations']> = { ids: {}, applications: {} };

  constructor(
    private readonly tools: HookTools,
    private readonly hook: Hook,
    state: StoredUnitState,
    { lastHookFailed, now }: { lastHookFailed: boolean; now: number },
  ) {
    const { name, relation, thorough, isAction } = hook;
    if (isAction || !(state.started || thorough)) return;
    if (name === 'upgrade-charm') delete state.relations;
    this.known = state.relations ??= this.known;
    const endpoints = Object.keys(this.known.ids);
    // The operator may have skipped a `created` or `broken` hook that failed, with `resolved --no-retry`.
    const isStranger = relation && this.known.ids[endpointOf(relation)]?.includes(relation) === false;
    if (lastHookFailed || isStranger || REFRESHING_HOOKS.test(name)) this.refresh(endpoints);
    else if (thorough) {
      // A hook can fail before it has left any trace. So each endpoint is checked now and then, one at a time.
      const index = Math.floor(now / SPOT_CHECK_MS) % endpoints.length;
      this.refresh(endpoints.slice(index, index + 1));
    }
  }

  private ask(endpoint: string): string[] {
    const ids = this.tools.relationIds(endpoint).filter((id) => id !== this.hook.brokenRelation);
    return ids.sort((a, b) => numberOf(a) - numberOf(b));
  }

  private refresh(endpoints: string[]): void {
    const { ids, applications } = this.known;
    for (const endpoint of endpoints) ids[endpoint] = this.ask(endpoint);
    const current = Object.values(ids).flat();
    for (const id of Object.keys(applications)) if (!current.includes(id)) delete applications[id];
  }

  ids(endpoint: string): string[] {
    return (this.known.ids[endpoint] ??= this.ask(endpoint));
  }

  /** Empty if the relation has just vanished. */
  application(id: string): string {
    return (this.known.applications[id] ||= this.tools.relationApplication(id) ?? '');
  }
}
