import type { Machine } from './machine.js';
import { waiting, type Stop } from './outcome.js';

const POLL_MS = 400;

/**
 * Repeats `attempt` inside a step until it gives no reason, which is much cheaper than a new hook for each try.
 * After `seconds`, or when the hook's time is up, it gives `waiting` with the last reason.
 *
 * @example
 * run: (context) => keepTrying(context, 5, async () => ((await isUp(context.machine)) ? undefined : 'waiting for site'))
 */
export async function keepTrying(
  context: { machine: Machine; secondsLeft(): number },
  seconds: number,
  attempt: () => Promise<string | undefined>,
): Promise<Stop | undefined> {
  const secondsLeftAtEnd = Math.max(0, context.secondsLeft() - seconds);
  for (;;) {
    const reason = await attempt();
    if (reason === undefined) return undefined;
    if (context.secondsLeft() <= secondsLeftAtEnd) return waiting(reason, 2);
    await context.machine.sleep(POLL_MS);
  }
}
