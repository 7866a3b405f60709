import type { Databag, Model, RelationInfo, UnitInfo } from '../../model/index.js';
import { charmUrl, endsFor } from './status.js';

export interface UnitViewOptions {
  endpoint?: string;
  relatedUnit?: string;
  /** Leaves out the units' data. */
  app?: boolean;
}

function relationView(model: Model, relation: RelationInfo, unit: UnitInfo, options: UnitViewOptions): object[] {
  const [own, other] = endsFor(relation, unit.application);
  if (!own || !other || (options.endpoint ?? own.endpoint.name) !== own.endpoint.name) return [];
  const neighbours = model.machine(unit.machine).units;
  const related = Object.entries(other.units)
    .filter(([name]) => name !== unit.name && (options.relatedUnit ?? name) === name)
    .filter(([name]) => relation.scope === 'global' || neighbours.includes(name));
  if (options.relatedUnit !== undefined && related.length === 0) return [];
  const scoped = (data: Databag | undefined): object => ({ 'in-scope': data !== undefined, data: data ?? null });
  const units = {
    'local-unit': scoped(own.units[unit.name]),
    'related-units':
      related.length > 0 ? Object.fromEntries(related.map(([name, data]) => [name, scoped(data)])) : undefined,
  };
  const ends = { endpoint: own.endpoint.name, 'related-endpoint': other.endpoint.name };
  return [{ 'relation-id': relation.id, ...ends, 'application-data': other.data, ...(options.app ? {} : units) }];
}

export function unitView(model: Model, unit: UnitInfo, options: UnitViewOptions): Record<string, unknown> {
  const relations = model.relations().flatMap((relation) => relationView(model, relation, unit, options));
  return {
    'workload-version': unit.version || undefined,
    machine: unit.machine,
    'opened-ports': unit.ports,
    'public-address': unit.address,
    charm: charmUrl(unit.charm),
    leader: unit.leader,
    life: unit.life,
    'relation-info': relations.length > 0 ? relations : undefined,
  };
}
