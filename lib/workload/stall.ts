import { msSince } from '../plan/machine.js';
import type { Workload } from './workload.js';

/** How many minutes a turn waits for each kind of thing. Other units wait for the turn, so none is waited for for ever. */
const PATIENCE_MINUTES = { step: 15, undo: 3, machine: 3, spare: 3, plan: 10 };

/** Notes that the open turn is waiting for this, and tells whether it may go on waiting. */
export function mayStall({ journal, machine }: Workload, on: keyof typeof PATIENCE_MINUTES): boolean {
  const earlier = journal.turn?.stall;
  const stall = earlier?.on === on ? earlier : { on, since: machine.monotonic() };
  journal.turnStalled(stall);
  return msSince(machine, stall.since) < PATIENCE_MINUTES[on] * 60_000;
}
