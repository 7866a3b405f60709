import { hash } from 'node:crypto';
import { randomOf } from '../../rollout/random.js';

export type Random = ReturnType<typeof randomOf>;

/** Each part of a run has its own choices, so leaving one event out does not redraw the others. */
export function randomFor(seed: number, part: string): Random {
  return randomOf(Number.parseInt(hash('sha256', `${seed} ${part}`).slice(0, 7), 16));
}
