// How far the units of other applications are with the settings that this one publishes.
import { digest } from '../plan/digest.js';
import { differing } from './progress.js';
import { pausedHold, type Hold, type Receipt, type Shared, type Summary } from './protocol.js';

export interface Client {
  unit: string;
  /** What was published to it. */
  expected: Shared | undefined;
  /** It speaks the protocol, though it may not have reported yet. */
  speaks: boolean;
  receipt?: Receipt;
}

type State = 'not reporting' | 'applied' | 'skipped' | 'blocked' | 'paused' | 'restarting' | 'applying';

export const hasApplied = ({ expected, receipt }: Client): boolean =>
  !!expected && Object.keys(expected).every((source) => receipt?.applied?.[source] === expected[source]);

function stateOf(client: Client, skipped: Set<string>): State {
  const { unit, expected, speaks, receipt } = client;
  if (!speaks) return 'not reporting';
  const applied = hasApplied(client);
  if (applied && !receipt?.restarting) return 'applied';
  if (skipped.has(unit)) return 'skipped';
  if (receipt?.problem !== undefined && !differing(expected, receipt.wanted)) return 'blocked';
  return receipt?.paused ? 'paused' : applied ? 'restarting' : 'applying';
}

function statesOf(clients: Client[]): State[] {
  const skipped = new Set(clients.flatMap(({ receipt }) => receipt?.skipped ?? []));
  return clients.map((client) => stateOf(client, skipped));
}

export function summariseClients(clients: Client[]): Summary {
  const states = statesOf(clients);
  const count = (state: State): number => states.filter((each) => each === state).length;
  const [troubled, paused] = (['blocked', 'paused'] as const).map((state) => clients[states.indexOf(state)]);
  // A stop matters here only while it keeps something from this application waiting.
  const waiting = count('applying') + count('restarting') > 0;
  const stuck = clients.find(({ receipt }, index) => receipt?.stuck && states[index] !== 'skipped')?.receipt?.stuck;
  const hold: Hold | undefined =
    waiting && stuck ? { cause: 'stuck', message: stuck } : paused && pausedHold(paused.receipt?.pausedBy);
  return {
    done: count('applied'),
    total: clients.length,
    notReporting: count('not reporting'),
    skipped: count('skipped'),
    problem: troubled && `rollout halted on ${troubled.unit}: ${troubled.receipt?.problem}`,
    hold,
  };
}

/** The hash of what each unit has applied, and its state in words. */
export function describeClients(clients: Client[]): Record<string, string> {
  const states = statesOf(clients);
  const { problem, hold } = summariseClients(clients);
  function describe({ receipt }: Client, state: State | undefined): string {
    if (state === 'not reporting') return state;
    const held = (state === 'applying' || state === 'restarting') && (problem ?? hold) !== undefined;
    const trouble = receipt?.problem && (state === 'blocked' ? `: ${receipt.problem}` : `, but: ${receipt.problem}`);
    return `inputs ${receipt?.applied ? digest(receipt.applied) : 'none'}, ${held ? 'held' : state}${trouble ?? ''}`;
  }
  return Object.fromEntries(clients.map((client, index) => [client.unit, describe(client, states[index])]));
}
