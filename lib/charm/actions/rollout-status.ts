import {
  addSummaries,
  clientState,
  describeUnits,
  progressText,
  summarise,
  summariseClients,
} from '../../rollout/progress.js';
import { KEYS, parseReport, type Ledger, type Report, type Summary } from '../../rollout/protocol.js';
import { blocked, type Stop } from '../../workload/outcome.js';
import { contextsOf } from '../contexts.js';
import { ordersOf } from '../controls.js';
import type { ActionResults } from '../definition.js';
import { inUnitOrder } from '../hook.js';
import { peerReports, reportsIn, type Reports } from '../lead.js';
import { watchedClients } from '../pass.js';
import type { Session } from '../session.js';
import { survey } from '../survey.js';
import { ledgerIn, turnSourceOf } from '../turn-source.js';

/** An action's result must fit one argument. */
const MAX_UNITS_LISTED = 200;

interface Listing {
  summary: Summary;
  units: Record<string, string>;
}

const listing = (ledger: Ledger, reports: Reports): Listing => ({
  summary: summarise(ledger, reports),
  units: describeUnits(ledger, reports),
});

function snapshotListing(application: string, { snapshot }: Ledger): Listing[] {
  if (!snapshot) return [];
  const states = new Map<string, string>(
    Object.entries(snapshot.units).flatMap(([state, numbers]) =>
      numbers.split(' ').map((n) => [`${application}/${n}`, state] as const),
    ),
  );
  const units = Object.fromEntries(inUnitOrder(states.keys()).map((unit) => [unit, states.get(unit) as string]));
  return [{ summary: snapshot.summary, units }];
}

async function clientListing(session: Session): Promise<Listing[]> {
  const applied = session.applied();
  if (!applied || session.charm.rollout?.watches === undefined) return [];
  const clients = watchedClients(session, (await survey(session, contextsOf(session))).planFor(applied));
  const units = Object.fromEntries(clients.map((client) => [client.unit, clientState(client)]));
  return clients.length > 0 ? [{ summary: summariseClients(clients), units }] : [];
}

function unitLines(listings: Listing[]): string {
  const lines = listings.flatMap(({ units }) => Object.entries(units).map(([unit, state]) => `${unit}: ${state}`));
  if (lines.length <= MAX_UNITS_LISTED) return lines.join('\n');
  const isDone = (line: string): boolean => line.endsWith(' applied');
  const shown = [...lines.filter((line) => !isDone(line)), ...lines.filter(isDone)].slice(0, MAX_UNITS_LISTED);
  return [...shown, `and ${lines.length - shown.length} more`].join('\n');
}

function historyLines({ history }: Ledger): string {
  const lines = history.toReversed().map(({ number, id, at, outcome, note }) => {
    const time = new Date(at).toISOString().replace(/\.\d+/, '');
    return `generation ${number} (${id}), ${time}: ${outcome}${note ? ` on ${note}` : ''}`;
  });
  return lines.join('\n') || 'none';
}

export async function rolloutStatus(session: Session): Promise<ActionResults | Stop> {
  const source = turnSourceOf(session);
  if (!source) return blocked('this unit is still being set up; try again when it has started');
  const { bags, ledger, following } = source;
  const own = following
    ? snapshotListing(session.hook.application, ledger)
    : [listing(ledger, peerReports(session, bags, parseReport<Report>(bags.own('unit')[KEYS.report])))];
  // Only the leader can read the ledgers that it keeps for followers.
  const led = session.isLeader() ? session.bags(session.charm.rollout?.leads) : [];
  const followers = led.map((each) => listing(ledgerIn(each.own('app')), reportsIn(each)));
  const clients = await clientListing(session);

  const summary = addSummaries((clients.length > 0 ? clients : [...own, ...followers]).map((each) => each.summary));
  const { pausedBy } = ordersOf(session);
  return {
    status: progressText(summary),
    problem: summary.problem ?? summary.hold?.message,
    paused: pausedBy === undefined ? false : `on ${pausedBy}`,
    units: unitLines([...own, ...followers, ...clients]),
    history: historyLines(ledger),
  };
}
