import type { HookTools } from '../juju/tools.js';
import type { Hook } from './hook.js';
import type { StoredUnitState } from './stored.js';

const numberOf = (id: string): number => Number(id.slice(id.indexOf(':') + 1));

/** Which relations there are. A hook says when that changes, so the hooks in between need not ask about each endpoint. */
export class KnownRelations {
  private readonly known: NonNullable<StoredUnitState['relations']> = { ids: {}, applications: {} };

  constructor(
    private readonly tools: HookTools,
    private readonly hook: Hook,
    state: StoredUnitState,
  ) {
    const { name, relation, thorough, isAction } = hook;
    if (isAction || !(state.started || thorough)) return;
    if (name === 'upgrade-charm') delete state.relations;
    this.known = state.relations ??= this.known;
    // The operator may have skipped the `created` hook, with `resolved --no-retry`.
    const isStranger = relation && this.known.ids[relation.split(':')[0] ?? '']?.includes(relation) === false;
    if (thorough || isStranger || /-relation-(created|broken)$|^(stop|remove)$/.test(name)) this.refresh();
  }

  private ask(endpoint: string): string[] {
    const ids = this.tools.relationIds(endpoint).filter((id) => id !== this.hook.brokenRelation);
    return ids.sort((a, b) => numberOf(a) - numberOf(b));
  }

  private refresh(): void {
    const { ids, applications } = this.known;
    for (const endpoint of Object.keys(ids)) ids[endpoint] = this.ask(endpoint);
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
