// How far the units of other applications are with the settings that this one publishes.
import { digest } from '../plan/digest.js';
import type { AnyPlan } from '../plan/plan.js';
import type { Bags, Participant } from './participant.js';
import { differing, haltedOn, KEYS, pausedHold } from './protocol.js';
import type { Hold, Receipt, Shared, Summary } from './protocol.js';
import { parseReceipt } from './wire.js';
import { forEachUnit, stayingUnits } from './roster.js';
import type { Databag } from '../juju/tools.js';

export interface Client {
  unit: string;
  /** What was published to it. */
  expected: Shared | undefined;
  /** It speaks the protocol, though it may not have reported yet. */
  speaks: boolean;
  receipt?: Receipt;
}

type ClientState = 'not reporting' | 'applied' | 'skipped' | 'blocked' | 'paused' | 'restarting' | 'applying';

export function sharedDigests(inputs: Record<string, unknown>): Shared {
  const present = Object.entries(inputs).filter(([, value]) => value !== undefined && value !== null);
  return Object.fromEntries(present.map(([source, value]) => [source, digest(value)]));
}

/** Whether the other side has said that it speaks the protocol. Until then it is told nothing of ours. */
export const speaksProtocol = (bags: Bags): boolean => [...bags.units().values()].some((bag) => KEYS.hello in bag);

function clientsIn(units: Map<string, Databag>, expects: Record<string, unknown> | undefined): Client[] {
  const expected = expects && sharedDigests(expects);
  return [...units].map(([unit, bag]) => ({
    unit,
    expected,
    speaks: KEYS.hello in bag,
    receipt: parseReceipt(bag[KEYS.report]),
  }));
}

export const clientsOf = (bags: Bags, expects: Record<string, unknown> | undefined): Client[] =>
  clientsIn(bags.units(), expects);

export const expectsOf = (plan: AnyPlan, { id }: Bags): Record<string, unknown> | undefined =>
  plan.publish?.find(({ relation }) => relation === id)?.expects;

/** A unit that has not joined yet is taken to be like the others of its application. */
export function watchedClients(self: Participant, plan: AnyPlan): Client[] {
  return self.related('watches').flatMap((bags) => {
    const silent: Databag = speaksProtocol(bags) ? { [KEYS.hello]: '' } : {};
    return clientsIn(forEachUnit(stayingUnits(self, bags), bags.units(), silent), expectsOf(plan, bags));
  });
}

export const hasApplied = ({ expected, receipt }: Client): boolean =>
  !!expected && Object.keys(expected).every((source) => receipt?.applied?.[source] === expected[source]);

function clientStateOf(client: Client, skipped: Set<string>): ClientState {
  const { unit, expected, speaks, receipt } = client;
  if (!speaks) return 'not reporting';
  const applied = hasApplied(client);
  if (applied && !receipt?.restarting) return 'applied';
  if (skipped.has(unit)) return 'skipped';
  if (receipt?.problem !== undefined && !differing(expected, receipt.wanted)) return 'blocked';
  return receipt?.paused ? 'paused' : applied ? 'restarting' : 'applying';
}

function statesOf(clients: Client[]): ClientState[] {
  const skipped = new Set(clients.flatMap(({ receipt }) => receipt?.skipped ?? []));
  return clients.map((client) => clientStateOf(client, skipped));
}

export function summariseClients(clients: Client[]): Summary {
  const states = statesOf(clients);
  const count = (state: ClientState): number => states.filter((each) => each === state).length;
  const [troubled, paused] = (['blocked', 'paused'] as const).map((state) => clients[states.indexOf(state)]);
  // Their rollout may be stuck on a change of their own. That matters here only if it keeps one of ours waiting.
  const waiting = count('applying') + count('restarting') > 0;
  const stuck = clients.find(({ receipt }, index) => receipt?.stuck && states[index] !== 'skipped')?.receipt?.stuck;
  const hold: Hold | undefined =
    waiting && stuck ? { cause: 'stuck', message: stuck } : paused && pausedHold(paused.receipt?.pausedBy);
  return {
    done: count('applied'),
    total: clients.length,
    notReporting: count('not reporting'),
    skipped: count('skipped'),
    problem: troubled && haltedOn(troubled.unit, troubled.receipt?.problem ?? '').message,
    hold,
  };
}

/** The hash of what each unit has applied, and its state in words. */
export function describeClients(clients: Client[]): Record<string, string> {
  const states = statesOf(clients);
  const { problem, hold } = summariseClients(clients);
  function describe({ receipt }: Client, state: ClientState | undefined): string {
    if (state === 'not reporting') return state;
    const held = (state === 'applying' || state === 'restarting') && (problem ?? hold) !== undefined;
    const trouble = receipt?.problem && (state === 'blocked' ? `: ${receipt.problem}` : `, but: ${receipt.problem}`);
    return `inputs ${receipt?.applied ? digest(receipt.applied) : 'none'}, ${held ? 'held' : state}${trouble ?? ''}`;
  }
  return Object.fromEntries(clients.map((client, index) => [client.unit, describe(client, states[index])]));
}
