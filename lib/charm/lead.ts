import { coordinate, type Decision, type Gate } from '../rollout/coordinator.js';
import {
  describeUnits,
  gateBehind,
  haveOtherSources,
  isComplete,
  snapshotSummary,
  summarise,
} from '../rollout/progress.js';
import { KEYS, parseReport, type Ledger, type Report, type Skips, type Summary } from '../rollout/protocol.js';
import { membersOf, mergeSkips, skippedUnits } from '../rollout/skips.js';
import { digest } from '../plan/digest.js';
import { speaksProtocol } from './clients.js';
import { ownControls, type Orders } from './controls.js';
import type { Databags } from './databags.js';
import { applicationOf, inUnitOrder, isFromAnotherModel } from './hook.js';
import type { Session } from './session.js';
import { PEER_KEYS } from './stored.js';
import type { Survey } from './survey.js';
import { ledgerIn, type TurnSource } from './turn-source.js';
import { identityOf, upstreamOf } from './upstream.js';

/** Undefined for a unit that does not report. */
export type Reports = Map<string, Report | undefined>;

/** What a leader knows of one group of units. */
export interface Led {
  summary: Summary;
  ledger?: Ledger;
  /** Present if it gives this group its turns. */
  skipped?: string[];
}

export function reportsIn(bags: Databags): Reports {
  const reports: Reports = new Map();
  for (const [unit, bag] of bags.units()) {
    const starting: Report | undefined = KEYS.hello in bag ? { version: 1, installed: false } : undefined;
    reports.set(unit, parseReport<Report>(bag[KEYS.report]) ?? starting);
  }
  return reports;
}

/** This application's reports, with this unit's own in its place. */
export function peerReports({ hook }: Session, peer: Databags, own: Report | undefined): Reports {
  const reports = reportsIn(peer).set(hook.unit, own);
  return new Map(
    inUnitOrder(reports.keys()).map((unit) => [unit, reports.get(unit) ?? { version: 1, installed: false }]),
  );
}

const reporting = (reports: Reports): Map<string, Report> =>
  new Map([...reports].filter((entry): entry is [string, Report] => entry[1] !== undefined));

function decide(session: Session, bags: Databags, all: Reports, ordered: Skips, gate?: Gate): Decision {
  const reports = reporting(all);
  const previous = ledgerIn(bags.own('app'));
  const application = bags === session.peer() ? session.hook.application : bags.application();
  const asked = mergeSkips([ordered, ...[...reports.values()].map(({ skip }) => skip)]);
  const skips = Object.fromEntries(Object.entries(asked).filter(([unit]) => applicationOf(unit) === application));
  const isGone = (unit: string): boolean => {
    const { units, relations } = session.goalState();
    return ![units, ...Object.values(relations)].some((each) => unit in each);
  };
  const decision = coordinate(previous, {
    relation: bags.id,
    now: session.machine.now(),
    reports,
    skips,
    isGone,
    gate,
  });
  session.wake(decision.wakeSeconds);
  return decision;
}

function groupedByState(ledger: Ledger, reports: Reports): Record<string, string> {
  const groups: Record<string, string> = {};
  for (const [unit, state] of Object.entries(describeUnits(ledger, reports))) {
    groups[state] = `${groups[state] ?? ''} ${unit.split('/')[1]}`.trim();
  }
  return groups;
}

const skippedAmong = (ledger: Ledger, reports: Reports): string[] =>
  skippedUnits(ledger).filter((unit) => reports.has(unit));

/** Each write wakes every follower, so the snapshot is renewed only along with other news, or when it is news itself. */
function leadFollowers(session: Session, bags: Databags, orders: Orders, gate: Gate, own: Report, world: Survey): Led {
  const reports = reportsIn(bags);
  // Units and relations have other names in another model, so followers there could not answer a grant.
  if (!speaksProtocol(bags) || isFromAnotherModel(bags.application()))
    return { summary: { done: 0, total: reports.size, notReporting: reports.size } };
  const { ledger } = decide(session, bags, reports, orders.skip, gate);
  const summary = summarise(ledger, reports, own);
  const before = ledger.snapshot?.summary;
  const news = isComplete(summary) ? digest(summary) !== digest(before) : summary.problem !== before?.problem;
  if (news || !before || digest(ledger) !== digest(ledgerIn(bags.own('app')))) {
    ledger.snapshot = { summary, units: groupedByState(ledger, reports) };
    bags.putJson('app', KEYS.ledger, ledger);
  }
  const { paused, retries } = ownControls(session);
  bags.putJson('app', KEYS.controls, { version: 1, paused, retries });
  const hasOtherSource = [...reports.values()].some((report) => haveOtherSources(own, report));
  bags.putJson('app', KEYS.upstream, hasOtherSource ? upstreamOf(session, world) : undefined);
  return { summary, skipped: skippedAmong(ledger, reports) };
}

/** Keeps the settings that all units agree on where a new unit will find them. */
function shareAgreedSettings(session: Session, { agreed }: Ledger, { wanted }: Survey): void {
  const settings = [session.applied(), wanted].find((each) => each && each.id === agreed);
  if (
    settings
      ? settings.id !== session.agreedSettings()?.id
      : agreed === undefined && !session.workload.journal.installed
  ) {
    session.peer()?.putJson('app', PEER_KEYS.settings, settings);
  }
}

/** The leader's part: gives turns to its peers and then to its followers. The first result is for its own application. */
export function lead(session: Session, source: TurnSource, own: Report, orders: Orders, world: Survey): Led[] {
  const { leads, watches } = session.charm.rollout ?? {};
  for (const bags of session.bags(watches).filter(speaksProtocol)) {
    bags.putJson('app', KEYS.controls, ownControls(session));
    bags.put('app', KEYS.source, { [KEYS.source]: identityOf(session, session.hook.application) });
  }
  if (source.following) {
    shareAgreedSettings(session, source.ledger, world);
    return [{ summary: snapshotSummary(source.ledger, session.hook.unit, own) }];
  }

  const reports = peerReports(session, source.bags, own);
  const decision = decide(session, source.bags, reports, orders.skip);
  const { ledger } = decision;
  if (digest(ledger) !== digest(source.ledger)) source.bags.putJson('app', KEYS.ledger, ledger);
  shareAgreedSettings(session, ledger, world);

  const gate = gateBehind(session.hook.application, membersOf(ledger, reporting(reports)), decision);
  const followers = session.bags(leads).map((bags) => leadFollowers(session, bags, orders, gate, own, world));
  return [{ ledger, summary: summarise(ledger, reports), skipped: skippedAmong(ledger, reports) }, ...followers];
}
