// Which units Juju has. Hooks tell of units one at a time and late, so a count made from relations alone would creep.
import { applicationOf, endpointOf, inUnitOrder } from '../juju/names.js';
import { GoalStateUnavailable } from '../juju/tools.js';
import type { Bags, Participant } from './participant.js';

/** The units of this application, or of the one across `bags`, that are not dying. Undefined if Juju does not say. */
export function stayingUnits(self: Participant, bags?: Bags): string[] | undefined {
  try {
    const { units, relations } = self.goalState();
    const listed = bags ? (relations[endpointOf(bags.id)] ?? {}) : units;
    const application = bags?.application() ?? self.application;
    const names = Object.keys(listed).filter((name) => name.includes('/') && applicationOf(name) === application);
    // Juju lists no units of an application in another model, and does not list that application by its local name.
    if (bags && names.length === 0 && !(application in listed)) return undefined;
    return inUnitOrder(names.filter((name) => listed[name]?.status !== 'dying'));
  } catch (error) {
    if (error instanceof GoalStateUnavailable) return undefined;
    throw error;
  }
}

/** One entry for each of the `units`: what it has said, or `silent` if it has not joined yet. */
export function forEachUnit<T>(units: string[] | undefined, said: Map<string, T>, silent: T): Map<string, T> {
  return units ? new Map(units.map((unit) => [unit, said.has(unit) ? (said.get(unit) as T) : silent])) : said;
}
