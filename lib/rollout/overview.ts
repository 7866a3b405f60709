// What `rollout-status` and `preview` say of a rollout.
import { inUnitOrder } from '../juju/names.js';
import { blocked, type Stop } from '../plan/outcome.js';
import type { AnyPlan } from '../plan/plan.js';
import { describeClients, summariseClients, watchedClients } from './clients.js';
import { ordersOf } from './controls.js';
import { turnSourceOf } from './follower.js';
import { counted, peerReports, reportsIn, type Reports } from './leader.js';
import type { Participant } from './participant.js';
import { addSummaries, describeUnits, progressText, summarise } from './progress.js';
import { KEYS, type Generation, type Ledger } from './protocol.js';
import { turnOrderOf } from './unit-state.js';
import { ledgerIn, parseReport } from './wire.js';
import { describeTurns } from './forecast.js';
import { readSnapshot, type Listing } from './snapshot.js';

/** An action's result must fit one argument. */
const MAX_UNITS_LISTED = 200;

const listing = (ledger: Ledger, reports: Reports): Listing => ({
  summary: summarise(ledger, reports),
  units: describeUnits(ledger, reports),
});

function clientListing(self: Participant, plan: AnyPlan | undefined): Listing[] {
  const clients = plan ? watchedClients(self, plan) : [];
  return clients.length > 0 ? [{ summary: summariseClients(clients), units: describeClients(clients) }] : [];
}

function unitLines(listings: Listing[]): string {
  const lines = listings.flatMap(({ units }) => Object.entries(units).map(([unit, state]) => `${unit}: ${state}`));
  if (lines.length <= MAX_UNITS_LISTED) return lines.join('\n');
  const isDone = (line: string): boolean => line.endsWith(' applied');
  const shown = [...lines.filter((line) => !isDone(line)), ...lines.filter(isDone)].slice(0, MAX_UNITS_LISTED);
  return [...shown, `and ${lines.length - shown.length} more`].join('\n');
}

/** Gives further remarks on a generation. */
type Notes = (generation: Generation, before: Generation | undefined) => string[];

/** `done` is the word for a generation that this application's own units all have. */
function historyLines({ history }: Ledger, notes?: Notes, done = 'applied'): string[] {
  const described = history.map((generation, index) => {
    const { number, id, at, outcome, note } = generation;
    const time = new Date(at).toISOString().replace(/\.\d+/, '');
    const line = `generation ${number} (${id}), ${time}: ${outcome === 'applied' ? done : outcome}${note ? ` on ${note}` : ''}`;
    return [line, ...(notes?.(generation, history[index - 1]) ?? [])].join('; ');
  });
  return described.reverse();
}

/** `plan` says what was published, and is needed only on a unit that watches clients. */
export function rolloutStatus(
  self: Participant,
  notes: Notes,
  plan?: AnyPlan,
): Record<string, string | false | undefined> | Stop {
  const source = turnSourceOf(self);
  if (!source) return blocked('this unit is still being set up; try again when it has started');
  const { bags, ledger, following } = source;
  const report = parseReport(bags.own('unit')[KEYS.report]);
  const own = following
    ? [readSnapshot(self, ledger, report)]
    : [listing(ledger, counted(self, peerReports(self, bags, report)))];
  // Only the leader can read the ledgers that it keeps for followers.
  const led = self.isLeader() ? self.related('leads') : [];
  const followers = led.map((each) => listing(ledgerIn(each.own('app')), counted(self, reportsIn(each), each)));
  const clients = clientListing(self, plan);
  const history = [
    ...historyLines(ledger, notes, clients.length > 0 ? 'published' : undefined),
    ...led.flatMap((each) => historyLines(ledgerIn(each.own('app'))).map((line) => `${each.application()}: ${line}`)),
  ];

  const summary = addSummaries((clients.length > 0 ? clients : [...own, ...followers]).map((each) => each.summary));
  const { pausedBy } = ordersOf(self);
  return {
    status: progressText(summary),
    problem: summary.problem ?? summary.hold?.message,
    paused: pausedBy !== undefined ? `on ${pausedBy}` : summary.hold?.cause === 'paused' && 'on a related application',
    units: unitLines([...own, ...followers, ...clients]),
    history: history.join('\n') || 'none',
  };
}

const MAX_NAMED = 20;

export const named = (units: string[]): string =>
  units.slice(0, MAX_NAMED).join(', ') + (units.length > MAX_NAMED ? ` and ${units.length - MAX_NAMED} more` : '');

/** After a failure, a change starts on the unit that failed. */
export function orderOf(self: Participant, id: string, budget: string | undefined): string {
  const source = turnSourceOf(self);
  const ledger = source?.ledger;
  const own = parseReport(source?.bags.own('unit')[KEYS.report]);
  // Followers cannot see each other's reports.
  const reports = source && !source.following ? peerReports(self, source.bags, own) : undefined;
  const byTurnOrder = (a: string, b: string): number => turnOrderOf(reports?.get(a)) - turnOrderOf(reports?.get(b));
  const all = inUnitOrder(Object.keys(self.goalState().units)).sort(byTurnOrder);
  const first = ledger?.halt?.unit ?? ledger?.failures?.find((failure) => failure.id === id)?.unit;
  const units = [...all.filter((unit) => unit === first), ...all.filter((unit) => unit !== first)];
  return `${describeTurns(budget, units.length)}: ${named(units)}`;
}

export function earlierFailure(self: Participant, id: string): string[] {
  const ledger = turnSourceOf(self)?.ledger;
  if (ledger?.halt?.id === id) return [`this change was rolled back on ${ledger.halt.unit}: ${ledger.halt.reason}`];
  const failure = ledger?.failures?.find((each) => each.id === id);
  return failure ? [`this change was rolled back on ${failure.unit} before`] : [];
}
