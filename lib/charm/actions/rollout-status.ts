import { describeClients, summariseClients } from '../../rollout/clients.js';
import { addSummaries, describeUnits, progressText, snapshotSummary, summarise } from '../../rollout/progress.js';
import { KEYS, parseReport, type Ledger, type Report, type Summary } from '../../rollout/protocol.js';
import { blocked, type Stop } from '../../plan/outcome.js';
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

function snapshotListing({ hook }: Session, ledger: Ledger, own: Report | undefined): Listing[] {
  const { snapshot } = ledger;
  if (!snapshot) return [];
  const states = new Map<string, string>(
    Object.entries(snapshot.units).flatMap(([state, numbers]) =>
      numbers.split(' ').map((n) => [`${hook.application}/${n}`, state] as const),
    ),
  );
  const units = Object.fromEntries(inUnitOrder(states.keys()).map((unit) => [unit, states.get(unit) as string]));
  const fresh = own && describeUnits(ledger, new Map([[hook.unit, own]]));
  return [{ summary: snapshotSummary(ledger, hook.unit, own), units: { ...units, ...fresh } }];
}

async function clientListing(session: Session): Promise<Listing[]> {
  const applied = session.applied();
  if (!applied || session.charm.rollout?.watches === undefined) return [];
  const clients = watchedClients(session, (await survey(session, contextsOf(session))).planFor(applied));
  return clients.length > 0 ? [{ summary: summariseClients(clients), units: describeClients(clients) }] : [];
}

function unitLines(listings: Listing[]): string {
  const lines = listings.flatMap(({ units }) => Object.entries(units).map(([unit, state]) => `${unit}: ${state}`));
  if (lines.length <= MAX_UNITS_LISTED) return lines.join('\n');
  const isDone = (line: string): boolean => line.endsWith(' applied');
  const shown = [...lines.filter((line) => !isDone(line)), ...lines.filter(isDone)].slice(0, MAX_UNITS_LISTED);
  return [...shown, `and ${lines.length - shown.length} more`].join('\n');
}

/** `done` is the word for a generation that this application's own units all have. */
function historyLines({ history }: Ledger, done = 'applied'): string[] {
  return history.toReversed().map(({ number, id, at, outcome, note }) => {
    const time = new Date(at).toISOString().replace(/\.\d+/, '');
    return `generation ${number} (${id}), ${time}: ${outcome === 'applied' ? done : outcome}${note ? ` on ${note}` : ''}`;
  });
}

export async function rolloutStatus(session: Session): Promise<ActionResults | Stop> {
  const source = turnSourceOf(session);
  if (!source) return blocked('this unit is still being set up; try again when it has started');
  const { bags, ledger, following } = source;
  const report = parseReport<Report>(bags.own('unit')[KEYS.report]);
  const own = following
    ? snapshotListing(session, ledger, report)
    : [listing(ledger, peerReports(session, bags, report))];
  // Only the leader can read the ledgers that it keeps for followers.
  const led = session.isLeader() ? session.bags(session.charm.rollout?.leads) : [];
  const followers = led.map((each) => listing(ledgerIn(each.own('app')), reportsIn(each)));
  const clients = await clientListing(session);
  const history = [
    ...historyLines(ledger, clients.length > 0 ? 'published' : undefined),
    ...led.flatMap((each) => historyLines(ledgerIn(each.own('app'))).map((line) => `${each.application()}: ${line}`)),
  ];

  const summary = addSummaries((clients.length > 0 ? clients : [...own, ...followers]).map((each) => each.summary));
  const { pausedBy } = ordersOf(session);
  return {
    status: progressText(summary),
    problem: summary.problem ?? summary.hold?.message,
    paused: pausedBy !== undefined ? `on ${pausedBy}` : summary.hold?.cause === 'paused' && 'on a related application',
    units: unitLines([...own, ...followers, ...clients]),
    history: history.join('\n') || 'none',
  };
}
