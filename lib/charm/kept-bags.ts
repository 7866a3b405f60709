import type { Databag } from '../juju/tools.js';
import { unitDirectory } from '../workload/journal.js';
import { MachineError, type Machine } from '../workload/machine.js';
import type { Hook } from './hook.js';

type UnitBags = Record<string, Databag>;

/** Remote units' bags, kept on disk between hooks. Juju's own cache of them is no fresher. */
export class KeptBags {
  private readonly refreshed = new Set<string>();

  constructor(
    private readonly machine: Machine,
    private readonly hook: Hook,
  ) {}

  private pathOf(relation: string): string {
    return `${unitDirectory(this.hook.unit)}/bags/${relation.replace(':', '-')}.json`;
  }

  private load(relation: string): UnitBags {
    try {
      const kept = JSON.parse(this.machine.readFile(this.pathOf(relation)) ?? '') as {
        version: number;
        bags: UnitBags;
      };
      return kept.version === 1 ? kept.bags : {};
    } catch (error) {
      if (error instanceof SyntaxError) return {};
      throw error;
    }
  }

  read(relation: string, units: string[], fetch: (units: string[]) => Databag[]): Databag[] {
    const { hook } = this;
    if (hook.isAction) return fetch(units);
    const kept = this.load(relation);
    const stale = units.filter(
      (unit) => hook.thorough || !kept[unit] || (relation === hook.relation && unit === hook.remoteUnit),
    );
    let changed = false;
    fetch(stale).forEach((bag, index) => {
      const unit = stale[index] as string;
      changed ||= JSON.stringify(bag) !== JSON.stringify(kept[unit]);
      kept[unit] = bag;
    });
    if (changed || Object.keys(kept).length > units.length) {
      this.store(relation, Object.fromEntries(units.map((unit) => [unit, kept[unit] as Databag])));
    }
    this.refreshed.add(relation);
    return units.map((unit) => kept[unit] as Databag);
  }

  private store(relation: string, bags: UnitBags): void {
    try {
      this.machine.writeFile(this.pathOf(relation), JSON.stringify({ version: 1, bags }), 0o600);
    } catch (error) {
      if (!(error instanceof MachineError)) throw error;
      this.drop(relation);
    }
  }

  private drop(relation: string): void {
    if (this.machine.fileMode(this.pathOf(relation)) !== undefined) this.machine.remove(this.pathOf(relation));
  }

  /** Drops what this hook had news of and did not read, since no later hook will bring that news again. */
  close(): void {
    const { hook } = this;
    const kept = hook.thorough ? this.machine.listDirectory(`${unitDirectory(hook.unit)}/bags`) : [];
    const relations = kept.flatMap((file) => /^([^.].*)-(\d+)\.json$/.exec(file)?.slice(1).join(':') ?? []);
    if (hook.relation && (hook.remoteUnit ?? hook.brokenRelation)) relations.push(hook.relation);
    for (const relation of relations) if (!this.refreshed.has(relation)) this.drop(relation);
  }
}
