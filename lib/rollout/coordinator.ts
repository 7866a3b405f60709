import { firstUnitFor, haltedOn, haltOn, updateHalt } from './halts.js';
import { recordAgreement, recordStart } from './history.js';
import {
  budgetOf,
  pausedHold,
  retryCommand,
  tokenOf,
  type Hold,
  type Ledger,
  type Report,
  type Skips,
} from './protocol.js';
import { applySkips, isSkipped, membersOf } from './skips.js';

/** Only names the unit. A time-out never frees a turn, since a silent unit may be in the middle of a restart. */
const SILENCE_SECONDS = 600;
/** The leader hears of each unit in a hook of its own, so the last of a large batch may only be waiting to be heard. */
const BACKLOG_SECONDS_PER_UNIT = 2;
/** Each batch wakes every unit, so a small one waits this long for units that have not heard of the change. */
const GATHER_SECONDS = 10;
const DEPARTURE_POLL_SECONDS = 15;
const PROVEN_KEPT = 8;
const MEMBERS_KEPT = 50;

/** Whether something outside the group keeps a unit's turn back: for a while (`true`), or until it is put right. */
export type Gate = (report: Report, kind: 'change' | 'repair') => Hold | boolean;

export interface Group {
  relation: string;
  now: number;
  /** In the order in which units take turns. */
  reports: ReadonlyMap<string, Report>;
  skips: Skips;
  /** Asks Juju about a unit with no report, since a new leader may just not have met it yet. */
  isGone(unit: string): boolean;
  gate?: Gate;
}

export interface Decision {
  ledger: Ledger;
  /** When to decide again, though no report changes. */
  wakeSeconds?: number;
  /** Turns are running or about to. */
  rolling: boolean;
}

interface Candidate {
  unit: string;
  id: string;
  report: Report;
}

/** Ends the batch once each of its units has answered or gone, and gives those that have not. */
function settleBatch(ledger: Ledger, members: Map<string, Report>, group: Group): string[] {
  if (!ledger.batch) return [];
  const token = tokenOf(group.relation, ledger);
  const granted = Object.keys(ledger.batch.grants);
  const outstanding = granted.filter((unit) => {
    if (isSkipped(ledger, unit)) return false;
    return members.has(unit) ? members.get(unit)?.lastTurn?.token !== token : !group.isGone(unit);
  });
  if (outstanding.length > 0) return outstanding;

  const passed = granted.flatMap((unit) => members.get(unit)?.lastTurn ?? []).filter(({ ok }) => ok);
  if (!ledger.batch.cancelled) {
    ledger.proven = [...new Set([...ledger.proven, ...passed.map(({ id }) => id)])].slice(-PROVEN_KEPT);
  }
  delete ledger.batch;
  return [];
}

function requestsOf(
  ledger: Ledger,
  members: Map<string, Report>,
  gate: Gate | undefined,
  stuck: Hold | undefined,
): { ready: Candidate[]; holds: Hold[] } {
  const ready: Candidate[] = [];
  const holds: Hold[] = [];
  const haltedRepairs = new Map<string, Hold>();
  for (const [unit, { failedRepair }] of members)
    if (failedRepair) haltedRepairs.set(failedRepair.id, haltedOn(unit, failedRepair.reason));
  for (const [unit, report] of members) {
    const { change, repair } = report;
    if (report.busy || (change === undefined && repair === undefined)) continue;
    if (report.paused) {
      holds.push(pausedHold(report.pausedBy));
      continue;
    }
    if (change !== undefined) {
      const halted = haltOn(ledger, members, unit, change);
      const obstacle = (halted === true && stuck) || halted || (gate?.(report, 'change') ?? false);
      if (obstacle === false) ready.push({ unit, id: change, report });
      // The change will make any repair too, unless it is held for good.
      if (typeof obstacle === 'boolean') continue;
      holds.push(obstacle);
    }
    if (repair === undefined || gate?.(report, 'repair')) continue;
    const halt = haltedRepairs.get(repair);
    if (halt) holds.push(halt);
    else ready.push({ unit, id: repair, report });
  }
  return { ready, holds };
}

function chooseBatch(
  ledger: Ledger,
  members: Map<string, Report>,
  ready: Candidate[],
): { chosen: Candidate[]; room: number } {
  const budget = Math.min(...ready.map(({ report }) => budgetOf(report.budget, members.size)));
  const unavailable = [...members.values()].filter(({ down, busy }) => down || busy).length;
  const proven = ready.filter(({ id }) => ledger.proven.includes(id));
  const [pool, size] = proven.length > 0 ? [proven, budget] : [ready, 1];
  // A unit that is already down goes first, as its turn may be its cure; but not if it serves what another cannot.
  const missing = new Set([...members.values()].flatMap(({ down }) => down ?? []));
  const isCure = ({ report }: Candidate): boolean =>
    !!report.down && !report.disturbs?.some((name) => missing.has(name));
  const cures = [...members.values()].some(({ busy }) => busy) ? [] : ready.filter(isCure);
  if (cures.length > 0)
    return { chosen: cures.slice(0, cures.every((cure) => proven.includes(cure)) ? budget : 1), room: 0 };
  const room = Math.max(0, Math.min(size, budget - unavailable));
  return { chosen: pool.slice(0, room), room };
}

const stuckOn = (unit: string, why: string): Hold => ({
  cause: 'stuck',
  message: `rollout stopped: ${unit} ${why}; if it is gone for good: ${retryCommand(unit)} skip=${unit}`,
});

/** A unit that the others are waiting for, though it has neither asked for a turn nor said why not. */
function silentUnit(
  ledger: Ledger,
  members: Map<string, Report>,
  now: number,
): { unit: string; since: number } | undefined {
  const { history, grantedAt } = ledger;
  const isQuiet = (report?: Report): boolean =>
    !!report?.installed && !report.busy && !report.paused && (report.change ?? report.problem) === undefined;
  for (const [unit, { change }] of members) {
    if (change === undefined || haltOn(ledger, members, unit, change) !== true) continue;
    const first = firstUnitFor(ledger, members, change) as string;
    if (isQuiet(members.get(first))) return { unit: first, since: (ledger.awaitingSince ??= now) };
  }
  delete ledger.awaitingSince;
  const { id, outcome } = history.at(-1) ?? {};
  if (
    outcome !== 'rolling out' ||
    ![...members.values()].some(({ applied, wanted }) => applied === id && wanted === id)
  )
    return undefined;
  const unit = [...members.keys()].find((name) => isQuiet(members.get(name)) && members.get(name)?.applied !== id);
  return unit === undefined ? undefined : { unit, since: grantedAt };
}

function awaitBatch(ledger: Ledger, outstanding: string[], group: Group): Decision {
  const backlog = (Object.keys(ledger.batch?.grants ?? {}).length - 1) * BACKLOG_SECONDS_PER_UNIT;
  const remaining = SILENCE_SECONDS + backlog - (group.now - ledger.grantedAt) / 1000;
  if (remaining <= 0) {
    ledger.hold = stuckOn(outstanding[0] as string, `has not ended its turn in ${SILENCE_SECONDS / 60} minutes`);
  }
  // No hook tells when a departed unit's removal is complete.
  const departing = outstanding.some((unit) => !group.reports.has(unit));
  const wakeSeconds =
    departing && remaining > 0 ? DEPARTURE_POLL_SECONDS : remaining > 0 ? remaining : departing ? 60 : undefined;
  return { ledger, wakeSeconds, rolling: remaining > 0 };
}

/** A unit that a new leader has not met yet, or one on its way out, may be down or may have failed. */
function awaitUnheard(ledger: Ledger, members: Map<string, Report>, group: Group): Decision | undefined {
  const unit = ledger.members?.find(
    (name) => !group.reports.has(name) && !isSkipped(ledger, name) && !group.isGone(name),
  );
  if (unit === undefined) {
    const installed = [...members.keys()].filter((name) => members.get(name)?.installed);
    ledger.members = installed.slice(0, MEMBERS_KEPT);
    return undefined;
  }
  const overdue = group.now - (ledger.awaitingSince ??= group.now) >= SILENCE_SECONDS * 1000;
  if (overdue) ledger.hold = stuckOn(unit, `has not been heard from in ${SILENCE_SECONDS / 60} minutes`);
  return { ledger, wakeSeconds: overdue ? 60 : DEPARTURE_POLL_SECONDS, rolling: true };
}

/** Decides whose turn it is. A turn is taken back only by its unit's own word, its removal, or the operator. */
export function coordinate(previous: Ledger, group: Group): Decision {
  const ledger = JSON.parse(JSON.stringify(previous)) as Ledger;
  delete ledger.hold;
  applySkips(ledger, group.reports, group.skips);
  const members = membersOf(ledger, group.reports);
  updateHalt(ledger, members, group);
  const outstanding = settleBatch(ledger, members, group);
  if (outstanding.length > 0) return awaitBatch(ledger, outstanding, group);
  const unheard = awaitUnheard(ledger, members, group);
  if (unheard) return unheard;
  recordAgreement(ledger, [...members.values()], group.now);

  const silent = silentUnit(ledger, members, group.now);
  const overdue = silent && group.now - silent.since >= SILENCE_SECONDS * 1000;
  const stuck = overdue
    ? stuckOn(silent.unit, `has not asked for its turn in ${SILENCE_SECONDS / 60} minutes`)
    : undefined;
  const { ready, holds } = requestsOf(ledger, members, group.gate, stuck);
  if (ready.length === 0) {
    const remaining = silent && SILENCE_SECONDS - (group.now - silent.since) / 1000;
    const hold = stuck ?? holds[0];
    if (hold) ledger.hold = hold;
    // The next wave, even of the same repair, gets a canary of its own.
    if ([...members.values()].every(({ applied, change, repair }) => applied === ledger.agreed && !change && !repair))
      ledger.proven = [];
    return { ledger, rolling: false, wakeSeconds: stuck ? undefined : remaining };
  }

  const { chosen, room } = chooseBatch(ledger, members, ready);
  const [first] = chosen;
  if (!first) {
    const down = [...members.keys()].find((unit) => members.get(unit)?.down);
    if (down) ledger.hold = stuckOn(down, 'is unhealthy');
    return { ledger, rolling: !down };
  }

  const unaware = ({ wanted, problem }: Report): boolean => wanted !== first.id && problem === undefined;
  const gathering = GATHER_SECONDS - (group.now - ledger.grantedAt) / 1000;
  if (
    chosen.length < room &&
    gathering > 0 &&
    first.id === first.report.change &&
    [...members.values()].some(unaware)
  ) {
    return { ledger, wakeSeconds: gathering, rolling: true };
  }

  if (first.id === first.report.change) recordStart(ledger, first.id, group.now);
  ledger.attempt += 1;
  ledger.grantedAt = group.now;
  ledger.batch = { grants: Object.fromEntries(chosen.map(({ unit, id }) => [unit, id])) };
  const scarce = [...members].flatMap(([unit, { down = [] }]) => (ledger.batch?.grants[unit] ? [] : down));
  if (first.report.down && scarce.length > 0) ledger.batch.scarce = [...new Set(scarce)];
  return { ledger, wakeSeconds: SILENCE_SECONDS, rolling: true };
}
