import { inUnitOrder } from '../juju/names.js';
import type { Databag, HookTools } from '../juju/tools.js';
import { digest } from '../plan/digest.js';
import type { Hook } from './hook.js';
import type { KeptBags } from './kept-bags.js';
import type { KnownRelations } from './known-relations.js';
import { lazy } from './lazy.js';

export type BagName = 'unit' | 'app';

export interface DatabagOptions {
  tools: HookTools;
  hook: Hook;
  known: KnownRelations;
  isPeer: boolean;
  kept?: KeptBags;
}

/** One relation's bags as text. Reads give what Juju has committed; writes wait for `flush`. */
export class Databags {
  readonly application: () => string;
  readonly unitNames: () => string[];
  readonly units: () => Map<string, Databag>;
  /** The other application's bag, or the peers' common one. */
  readonly app: () => Databag;
  unitsWereRead = false;
  private readonly ours: Partial<Record<BagName, Databag>> = {};
  private readonly pending: Record<BagName, Map<string, Databag>> = { unit: new Map(), app: new Map() };

  constructor(
    readonly id: string,
    private readonly options: DatabagOptions,
  ) {
    const { tools, hook, known, isPeer, kept } = options;
    this.application = lazy(() => (isPeer ? hook.application : known.application(id)));
    this.unitNames = lazy(() => {
      this.unitsWereRead = true;
      return inUnitOrder(tools.relationUnits(id));
    });
    this.app = lazy(() => (isPeer ? this.own('app') : this.application() ? tools.appBag(id, this.application()) : {}));
    this.units = lazy(() => {
      const names = this.unitNames();
      const fetch = (units: string[]): Databag[] => tools.unitBags(id, units);
      const bags = kept ? kept.read(id, names, fetch) : fetch(names);
      return new Map(names.map((name, index) => [name, bags[index] ?? {}]));
    });
  }

  bagOf(unit: string): Databag {
    if (unit === this.options.hook.unit) return this.own('unit');
    return this.units().get(unit) ?? this.options.tools.unitBags(this.id, [unit])[0] ?? {};
  }

  /** Outside a peer relation, only the leader may read its application's bag. */
  own(bag: BagName): Databag {
    const { tools, hook } = this.options;
    return (this.ours[bag] ??=
      bag === 'app' ? tools.appBag(this.id, hook.application) : (tools.unitBags(this.id, [hook.unit])[0] ?? {}));
  }

  /** `group` names a set of keys that are always given together. An empty value withdraws its key. */
  put(bag: BagName, group: string, values: Databag): void {
    this.pending[bag].set(group, values);
  }

  putJson(bag: BagName, key: string, value: unknown): void {
    this.put(bag, key, { [key]: value === undefined ? '' : JSON.stringify(value) });
  }

  /**
   * Sends what differs, and tells whether Juju took it. `sent` holds a digest of each group as last sent, which spares
   * reading the bag.
   */
  flush(bag: BagName, sent: Record<string, string>): boolean {
    const { tools, hook } = this.options;
    const changes: Databag = {};
    const digests: Record<string, string> = {};
    for (const [group, values] of this.pending[bag]) {
      const slot = `${this.id} ${bag} ${group}`;
      const committed = hook.thorough ? this.own(bag) : this.ours[bag];
      digests[slot] = digest(values);
      if (!committed && sent[slot] === digests[slot]) continue;
      for (const [key, value] of Object.entries(values))
        if (!committed || (committed[key] ?? '') !== value) changes[key] = value;
    }
    const isSent = Object.keys(changes).length === 0 || tools.relationSet(this.id, bag, changes);
    if (isSent) Object.assign(sent, digests);
    return isSent;
  }
}
