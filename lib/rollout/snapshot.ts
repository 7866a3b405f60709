// Followers cannot see each other's reports, so their ledger carries a snapshot of the group.
// Each write to the ledger wakes every follower. Units that merely come and go are therefore left out of the snapshot,
// and whoever reads it takes those from Juju.
import { inUnitOrder } from '../juju/names.js';
import { digest } from '../plan/digest.js';
import type { Participant } from './participant.js';
import { describeUnits, isFinished } from './progress.js';
import { generationOf, type Ledger, type Report, type Summary } from './protocol.js';
import { stayingUnits } from './roster.js';
import { isSkipped } from './skips.js';

/** No hook tells a follower that a new unit is ready. */
const NEWCOMER_POLL_SECONDS = 15;

export interface Listing {
  summary: Summary;
  /** Each unit's state, in words. */
  units: Record<string, string>;
}

export function snapshotOf(
  ledger: Ledger,
  summary: Summary,
  reports: ReadonlyMap<string, Report | undefined>,
): Ledger['snapshot'] {
  const numbersByState: Record<string, string> = {};
  for (const [unit, state] of Object.entries(describeUnits(ledger, reports))) {
    numbersByState[state] = `${numbersByState[state] ?? ''} ${unit.split('/')[1]}`.trim();
  }
  return { summary, units: numbersByState };
}

/** Whether the summary is worth a write of its own. */
export function isNews(summary: Summary, before: Summary | undefined): boolean {
  if (!before) return true;
  if (!isFinished(summary)) return summary.problem !== before.problem;
  const uncounted = (each: Summary): string => digest({ ...each, done: 0, total: 0 });
  return !isFinished(before) || uncounted(summary) !== uncounted(before);
}

function storedListing(self: Participant, { snapshot }: Ledger): Listing {
  const states = Object.entries(snapshot?.units ?? {}).flatMap(([state, numbers]) =>
    numbers.split(' ').map((number) => [`${self.application}/${number}`, state] as const),
  );
  return { summary: snapshot?.summary ?? { done: 0, total: 1, notReporting: 0 }, units: Object.fromEntries(states) };
}

/** A unit that has come since the snapshot has the agreed settings once it is active. */
function withUnitsOfToday(self: Participant, ledger: Ledger, stored: Listing): Listing {
  const staying = stayingUnits(self);
  if (!staying) return stored;
  const applied = `generation ${generationOf(ledger, ledger.agreed) ?? 'new'} (${ledger.agreed ?? 'none'}), applied`;
  const isInstalling = (unit: string): boolean =>
    !(unit in stored.units) && self.goalState().units[unit]?.status !== 'active';
  const installing = staying.filter(isInstalling).length;
  if (installing > 0) self.wake(NEWCOMER_POLL_SECONDS);

  const { notReporting, skipped = 0 } = stored.summary;
  const done = Math.max(0, staying.length - notReporting - skipped - installing);
  const states = staying.map((unit) => [unit, isInstalling(unit) ? 'installing' : (stored.units[unit] ?? applied)]);
  return {
    summary: { ...stored.summary, done, total: staying.length },
    units: Object.fromEntries(states) as Listing['units'],
  };
}

/** The group as a follower knows it. A snapshot that says all is done is out of date once the unit asks for a turn. */
export function readSnapshot(self: Participant, ledger: Ledger, own: Report | undefined): Listing {
  const stored = storedListing(self, ledger);
  const isSettled = isFinished(stored.summary);
  const { summary, units } = isSettled ? withUnitsOfToday(self, ledger, stored) : stored;
  const isOutOfDate = isSettled && own?.change !== undefined && !isSkipped(ledger, self.name);
  const total = stayingUnits(self)?.length ?? summary.total;
  const all = { ...units, ...(own && describeUnits(ledger, new Map([[self.name, own]]))) };
  return {
    summary: { ...summary, total, done: isOutOfDate ? 0 : Math.min(summary.done, total) },
    units: Object.fromEntries(inUnitOrder(Object.keys(all)).map((unit) => [unit, all[unit] as string])),
  };
}
