import type { HookTools } from '../juju/tools.js';
import type { Hook } from './hook.js';
import type { UnitState } from './stored.js';

const numberOf = (id: string): number => Number(id.slice(id.indexOf(':') + 1));

/** Which relations there are. A hook says when that changes, so the hooks in between need not ask about each endpoint. */
export class KnownRelations {
  private readonly known: NonNullable<UnitState['relations']> = { ids: {}, applications: {} };

  constructor(
    private readonly tools: HookTools,
    private readonly hook: Hook,
    state: UnitState,
  ) {
    const { name, relation, thorough, isAction } = hook;
    if (isAction) return;
    // The operator may have skipped the `created` hook, with `resolved --no-retry`.
    const isStranger =
      relation !== undefined && !state.relations?.ids[relation.split(':')[0] ?? '']?.includes(relation);
    const isChange = /-relation-(created|broken)$|^(stop|remove)$/.test(name);
    if (state.started && !thorough && !isChange && !isStranger) this.known = state.relations ?? this.known;
    state.relations = this.known;
  }

  ids(endpoint: string): string[] {
    return (this.known.ids[endpoint] ??= this.tools
      .relationIds(endpoint)
      .filter((id) => id !== this.hook.brokenRelation)
      .sort((a, b) => numberOf(a) - numberOf(b)));
  }

  /** Empty if the relation has just vanished. */
  application(id: string): string {
    return (this.known.applications[id] ||= this.tools.relationApplication(id) ?? '');
  }
}
