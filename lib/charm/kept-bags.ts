import type { Databag } from '../juju/tools.js';
import { digest } from '../plan/digest.js';
import { unitDirectory } from '../workload/journal.js';
import { MachineError, type Machine } from '../plan/machine.js';
import type { Hook } from './hook.js';
import type { StoredUnitState } from './stored.js';
import { parseStored } from '../plan/versioned.js';

/** A pass costs more the more units there are, so from this many on a burst of their hooks shares one. */
const MANY_UNITS = 50;
export const BURST_SECONDS = 2;
/** Keeps the list well inside the limit on unit state. */
const MAX_PUT_OFF = 500;
/** Juju takes seconds for this many bags, so `update-status` checks no more, unless one of them is out of date. */
const SAMPLE_UNITS = 250;

type UnitBags = Record<string, Databag>;

/** Remote units' bags, kept on disk between hooks. Juju's own cache of them is no fresher. */
export class KeptBags {
  private readonly refreshed = new Set<string>();

  constructor(
    private readonly machine: Machine,
    private readonly hook: Hook,
    private readonly state: StoredUnitState,
  ) {}

  private pathOf(relation: string): string {
    return `${unitDirectory(this.hook.unit)}/bags/${relation.replace(':', '-')}.json`;
  }

  private load(relation: string): UnitBags {
    const kept = parseStored(this.machine.readFile(this.pathOf(relation))) as
      { version: number; bags?: UnitBags } | undefined;
    return (kept?.version === 1 && kept.bags) || {};
  }

  /** The units whose kept bags are read again, though no hook has told of a change. */
  private toCheck(units: string[]): string[] {
    if (this.hook.name !== 'update-status') return this.hook.thorough ? units : [];
    const samples = Math.ceil(units.length / SAMPLE_UNITS);
    // Chosen by chance, since a sample that followed the clock could be the same at every interval.
    const chosen = Number.parseInt(digest(this.machine.monotonic()).slice(0, 8), 16) % samples;
    return units.filter((_unit, index) => index % samples === chosen);
  }

  read(relation: string, units: string[], fetch: (units: string[]) => Databag[]): Databag[] {
    const { hook } = this;
    if (hook.isAction) return fetch(units);
    const kept = this.load(relation);
    const news = new Set(this.state.bursts?.[relation]?.units);
    if (relation === hook.relation && hook.remoteUnit) news.add(hook.remoteUnit);
    if (news.size > 0 && (units.length >= MANY_UNITS || this.state.bursts?.[relation])) {
      (this.state.bursts ??= {})[relation] = { at: this.machine.monotonic(), units: [] };
    }
    const changed = new Set<string>();
    function refresh(stale: string[]): void {
      fetch(stale).forEach((bag, index) => {
        const unit = stale[index] as string;
        if (JSON.stringify(bag) !== JSON.stringify(kept[unit])) changed.add(unit);
        kept[unit] = bag;
      });
    }
    const unknown = new Set(units.filter((unit) => !kept[unit] || news.has(unit)));
    const checked = new Set(this.toCheck(units.filter((unit) => !unknown.has(unit))));
    const isRead = (unit: string): boolean => unknown.has(unit) || checked.has(unit);
    refresh(units.filter(isRead));
    if ([...changed].some((unit) => checked.has(unit))) refresh(units.filter((unit) => !isRead(unit)));
    if (changed.size > 0 || Object.keys(kept).length > units.length) {
      this.store(relation, Object.fromEntries(units.map((unit) => [unit, kept[unit] as Databag])));
    }
    this.refreshed.add(relation);
    return units.map((unit) => kept[unit] as Databag);
  }

  /** Notes the hook's unit for a later pass, if one has only just run for a unit of its relation. */
  putOff(): boolean {
    const { relation = '', remoteUnit = '' } = this.hook;
    const burst = this.state.bursts?.[relation];
    if (
      !burst ||
      burst.units.length >= MAX_PUT_OFF ||
      Math.abs(this.machine.monotonic() - burst.at) >= BURST_SECONDS * 1000
    )
      return false;
    if (!burst.units.includes(remoteUnit)) burst.units.push(remoteUnit);
    return true;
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
    const { bursts = {} } = this.state;
    for (const [relation, { units }] of Object.entries(hook.isAction ? {} : bursts)) {
      if (units.length === 0 && relation !== hook.brokenRelation) continue;
      relations.push(relation);
      delete bursts[relation];
    }
    for (const relation of relations) if (!this.refreshed.has(relation)) this.drop(relation);
  }
}
