// The leader's side: it reads the reports, asks the coordinator, and writes the ledgers.
import { applicationOf, inUnitOrder, isFromAnotherModel } from '../juju/names.js';
import { digest } from '../plan/digest.js';
import type { Journal } from '../workload/journal.js';
import { speaksProtocol } from './clients.js';
import { ownControls, type Orders } from './controls.js';
import { coordinate } from './coordinator.js';
import type { TurnSource } from './follower.js';
import { gateBehind } from './gate.js';
import type { Decision, Gate } from './group.js';
import { exists, type Bags, type Intent, type Participant } from './participant.js';
import { summarise } from './progress.js';
import { haveOtherSources, KEYS } from './protocol.js';
import type { Halt, Ledger, Report, Skips, Summary } from './protocol.js';
import { membersOf, mergeSkips, skippedUnits } from './skips.js';
import { identityOf, upstreamOf } from './upstream.js';
import { ledgerIn, parseReport } from './wire.js';
import { forEachUnit, stayingUnits } from './roster.js';
import { isNews, readSnapshot, snapshotOf } from './snapshot.js';

/** Undefined for a unit that does not report. */
export type Reports = Map<string, Report | undefined>;

/** What a leader knows of one group of units. */
export interface Led {
  summary: Summary;
  ledger?: Ledger;
  /** Present if it gives this group its turns. */
  skipped?: string[];
}

/** The leader's own part in the rollout. */
interface Own {
  source: TurnSource;
  report: Report;
  orders: Orders;
  intent: Intent;
  journal: Journal;
}

const STARTING: Report = { version: 1, installed: false };

export function reportsIn(bags: Bags): Reports {
  const reports: Reports = new Map();
  for (const [unit, bag] of bags.units()) {
    reports.set(unit, parseReport(bag[KEYS.report]) ?? (KEYS.hello in bag ? STARTING : undefined));
  }
  return reports;
}

/** This application's reports, with this unit's own in its place. */
export function peerReports(self: Participant, peer: Bags, own: Report | undefined): Reports {
  const reports = reportsIn(peer).set(self.name, own);
  return new Map(inUnitOrder(reports.keys()).map((unit) => [unit, reports.get(unit) ?? STARTING]));
}

/** The reports to count: one for each unit that Juju has, of this application or of the followers across `bags`. */
export function counted(self: Participant, reports: Reports, bags?: Bags): Reports {
  return forEachUnit(stayingUnits(self, bags), reports, !bags || speaksProtocol(bags) ? STARTING : undefined);
}

const reporting = (reports: Reports): Map<string, Report> =>
  new Map([...reports].filter((entry): entry is [string, Report] => entry[1] !== undefined));

function decide(self: Participant, bags: Bags, previous: Ledger, all: Reports, ordered: Skips, gate?: Gate): Decision {
  const reports = reporting(all);
  const application = bags === self.peer() ? self.application : bags.application();
  const asked = mergeSkips([ordered, ...[...reports.values()].map(({ skip }) => skip)]);
  const skips = Object.fromEntries(Object.entries(asked).filter(([unit]) => applicationOf(unit) === application));
  const isGone = (unit: string): boolean => !exists(self, unit);
  const clocks = { now: self.monotonic(), date: self.now() };
  const decision = coordinate(previous, { relation: bags.id, ...clocks, reports, skips, isGone, gate });
  self.wake(decision.wakeSeconds);
  return decision;
}

const skippedAmong = (ledger: Ledger, reports: Reports): string[] =>
  skippedUnits(ledger).filter((unit) => reports.has(unit));

/** A new relation's ledger starts with the halt of the one before, and so waits to hear from the unit that failed. */
function followersLedger(bags: Bags, leading: Ledger): Ledger {
  const ledger = ledgerIn(bags.own('app'));
  const halt = KEYS.ledger in bags.own('app') ? undefined : leading.followerHalts?.[bags.application()];
  return halt ? { ...ledger, halt, members: [halt.unit] } : ledger;
}

function keepHalt(leading: Ledger, application: string, halt: Halt | undefined, reports: Reports): void {
  const kept = leading.followerHalts?.[application];
  // While a relation ends, its units look as if they were gone. So only a unit that still reports can have been cured.
  if (!halt && kept && !reports.has(kept.unit)) return;
  const others = Object.entries(leading.followerHalts ?? {}).filter(([name]) => name !== application);
  const halts = halt ? [...others, [application, halt] as const] : others;
  leading.followerHalts = halts.length > 0 ? Object.fromEntries(halts) : undefined;
}

/** Each write wakes every follower, so the snapshot is renewed only along with other news, or when it is news itself. */
function leadFollowers(
  self: Participant,
  bags: Bags,
  leading: Ledger,
  gate: Gate,
  { report: own, orders, intent }: Own,
): Led {
  const reports = reportsIn(bags);
  const all = counted(self, reports, bags);
  // Units and relations have other names in another model, so followers there could not answer a grant.
  if (!speaksProtocol(bags) || isFromAnotherModel(bags.application()))
    return { summary: { done: 0, total: all.size, notReporting: all.size } };
  const { ledger } = decide(self, bags, followersLedger(bags, leading), reports, orders.skip, gate);
  keepHalt(leading, bags.application(), ledger.halt, reports);
  const summary = summarise(ledger, all, own);
  if (isNews(summary, ledger.snapshot?.summary) || digest(ledger) !== digest(ledgerIn(bags.own('app')))) {
    ledger.snapshot = snapshotOf(ledger, summary, all);
    bags.putJson('app', KEYS.ledger, ledger);
  }
  const { paused, retries } = ownControls(self);
  bags.putJson('app', KEYS.controls, { version: 1, paused, retries });
  const hasOtherSource = [...reports.values()].some((report) => haveOtherSources(own, report));
  bags.putJson('app', KEYS.upstream, hasOtherSource ? upstreamOf(self, intent) : undefined);
  return { summary, skipped: skippedAmong(ledger, reports) };
}

/** Keeps the settings that all units agree on where a new unit will find them. */
function shareAgreedSettings(self: Participant, { agreed }: Ledger, { intent, journal }: Own): void {
  const { applied, installed } = journal.record;
  const settings = [applied, intent.wanted].find((each) => each && each.id === agreed);
  if (settings && settings.id !== self.agreedSettings()?.id) self.shareAgreedSettings(settings);
  // No installed unit is left, so the next one must start from the config.
  if (agreed === undefined && !installed) self.shareAgreedSettings(undefined);
}

/** Gives turns to the leader's peers and then to its followers. The first result is for its own application. */
export function lead(self: Participant, own: Own): Led[] {
  const { source, report, orders } = own;
  for (const bags of self.related('watches').filter(speaksProtocol)) {
    bags.putJson('app', KEYS.controls, ownControls(self));
    bags.put('app', KEYS.source, { [KEYS.source]: identityOf(self, self.application) });
  }
  if (source.following) {
    shareAgreedSettings(self, source.ledger, own);
    return [{ summary: readSnapshot(self, source.ledger, report).summary }];
  }

  const reports = peerReports(self, source.bags, report);
  const decision = decide(self, source.bags, source.ledger, reports, orders.skip);
  const { ledger } = decision;
  shareAgreedSettings(self, ledger, own);

  const gate = gateBehind(self.application, membersOf(ledger, reporting(reports)), decision);
  const followers = self.related('leads').map((bags) => leadFollowers(self, bags, ledger, gate, own));
  if (digest(ledger) !== digest(source.ledger)) source.bags.putJson('app', KEYS.ledger, ledger);
  return [
    { ledger, summary: summarise(ledger, counted(self, reports)), skipped: skippedAmong(ledger, reports) },
    ...followers,
  ];
}
