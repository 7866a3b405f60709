// The states of a turn on one machine, and the moves between them. docs/internals/rollout-states.md has the diagram.
import type { Stop } from '../plan/outcome.js';
import type { Baseline, FailedInputs, TurnRecord } from './journal-format.js';

export type TurnState =
  'preparing' | 'writing' | 'restarting' | 'soaking' | 'rolling back files' | 'rolling back services' | 'finishing';

export function turnStateOf({ phase, failure, soakingSince }: TurnRecord): TurnState {
  switch (phase) {
    case 'prepare':
      return 'preparing';
    case 'write':
      return failure === undefined ? 'writing' : 'rolling back files';
    case 'restart':
      if (failure !== undefined) return 'rolling back services';
      return soakingSince === undefined ? 'restarting' : 'soaking';
    case 'finish':
      return 'finishing';
  }
}

export const isRollingBack = (state: TurnState): boolean =>
  state === 'rolling back files' || state === 'rolling back services';

/** What to write, stop and restart to undo a turn. */
export type WayBack = Pick<TurnRecord, 'writes' | 'stop' | 'restart'>;

export type TurnEvent =
  | { kind: 'step done'; name: string }
  | { kind: 'prepared'; baseline?: Baseline }
  | { kind: 'timed out'; reason: string }
  | { kind: 'written' }
  | { kind: 'edited by hand' }
  | { kind: 'service done' }
  | { kind: 'all restarted'; at: number }
  | { kind: 'compared'; baseline: Baseline }
  | { kind: 'soaked' }
  /** Without `wayBack`, there is nothing left to try, and the turn goes on past what failed. */
  | {
      kind: 'failed';
      reason: string;
      inconclusive?: boolean;
      failedInputs?: FailedInputs;
      wayBack?: WayBack;
    };

/** What came of one piece of work: a move, a wait for a later hook, a reason to roll back, or the turn's end. */
export type Result =
  TurnEvent | { kind: 'later'; stop: Stop } | ({ kind: 'roll back' } & TurnFailure) | { kind: 'end' };

export interface TurnFailure {
  reason: string;
  /** Something that the change did not touch is broken too. */
  otherFault?: boolean;
}

const ALLOWED: Record<TurnState, TurnEvent['kind'][]> = {
  preparing: ['step done', 'prepared', 'timed out', 'failed'],
  writing: ['written', 'failed'],
  restarting: ['service done', 'all restarted', 'edited by hand', 'failed'],
  soaking: ['compared', 'soaked', 'edited by hand', 'failed'],
  'rolling back files': ['written', 'failed'],
  'rolling back services': ['service done', 'all restarted', 'edited by hand', 'failed'],
  finishing: ['step done'],
};

export function turnAfter(before: TurnRecord, event: TurnEvent): TurnRecord {
  const turn = { ...before, stall: undefined };
  const state = turnStateOf(turn);
  if (!ALLOWED[state].includes(event.kind)) throw new Error(`a turn that is ${state} cannot take "${event.kind}"`);
  switch (event.kind) {
    case 'step done':
      return { ...turn, stepsDone: [...turn.stepsDone, event.name] };
    case 'prepared':
      return { ...turn, phase: 'write', baseline: event.baseline };
    case 'timed out':
      return { ...turn, phase: 'finish', failure: event.reason, timedOut: true };
    case 'written':
      return { ...turn, phase: 'restart' };
    case 'edited by hand':
      return { ...turn, phase: 'write', restarted: 0, rewritten: true, soakingSince: undefined };
    case 'service done':
      return { ...turn, restarted: turn.restarted + 1 };
    case 'all restarted':
      return state === 'restarting' ? { ...turn, soakingSince: event.at } : { ...turn, phase: 'finish' };
    case 'compared':
      return { ...turn, baseline: event.baseline };
    case 'soaked':
      return { ...turn, phase: 'finish' };
    case 'failed': {
      // The operator needs the first failure. Any later one is of the way back.
      const failed = {
        ...turn,
        failure: turn.failure ?? event.reason,
        suspects: turn.suspects ?? event.failedInputs,
        inconclusive: turn.inconclusive || event.inconclusive,
      };
      if (event.wayBack) return { ...failed, ...event.wayBack, phase: 'write', restarted: 0 };
      return turn.phase === 'restart' ? { ...failed, restarted: turn.restarted + 1 } : { ...failed, phase: 'finish' };
    }
  }
}
