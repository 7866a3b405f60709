// The states of a turn on one machine, and the moves between them. docs/internals/rollout-states.md has the diagram.
import type { FailedInputs, TurnRecord } from './journal-format.js';

export type TurnState =
  'preparing' | 'writing' | 'restarting' | 'rolling back files' | 'rolling back services' | 'finishing';

export function turnStateOf({ phase, failure }: TurnRecord): TurnState {
  switch (phase) {
    case 'prepare':
      return 'preparing';
    case 'write':
      return failure === undefined ? 'writing' : 'rolling back files';
    case 'restart':
      return failure === undefined ? 'restarting' : 'rolling back services';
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
  | { kind: 'prepared' }
  | { kind: 'written' }
  | { kind: 'edited by hand' }
  | { kind: 'service done' }
  | { kind: 'all restarted' }
  /** Without `wayBack`, there is nothing left to try, and the turn goes on past what failed. */
  | { kind: 'failed'; reason: string; failedInputs?: FailedInputs; wayBack?: WayBack };

const ALLOWED: Record<TurnState, TurnEvent['kind'][]> = {
  preparing: ['step done', 'prepared', 'failed'],
  writing: ['written', 'failed'],
  restarting: ['service done', 'all restarted', 'edited by hand', 'failed'],
  'rolling back files': ['written', 'failed'],
  'rolling back services': ['service done', 'all restarted', 'edited by hand', 'failed'],
  finishing: ['step done'],
};

export function turnAfter(turn: TurnRecord, event: TurnEvent): TurnRecord {
  const state = turnStateOf(turn);
  if (!ALLOWED[state].includes(event.kind)) throw new Error(`a turn that is ${state} cannot take "${event.kind}"`);
  switch (event.kind) {
    case 'step done':
      return { ...turn, stepsDone: [...turn.stepsDone, event.name] };
    case 'prepared':
      return { ...turn, phase: 'write' };
    case 'written':
      return { ...turn, phase: 'restart' };
    case 'edited by hand':
      return { ...turn, phase: 'write', restarted: 0, rewritten: true };
    case 'service done':
      return { ...turn, restarted: turn.restarted + 1 };
    case 'all restarted':
      return { ...turn, phase: 'finish' };
    case 'failed': {
      // The operator needs the first failure. Any later one is of the way back.
      const failed = { ...turn, failure: turn.failure ?? event.reason, suspects: turn.suspects ?? event.failedInputs };
      if (event.wayBack) return { ...failed, ...event.wayBack, phase: 'write', restarted: 0 };
      return turn.phase === 'restart' ? { ...failed, restarted: turn.restarted + 1 } : { ...failed, phase: 'finish' };
    }
  }
}
