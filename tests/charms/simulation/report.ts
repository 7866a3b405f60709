// How a run is told, and made shorter.
import { EVENT_NUMBERS, simulate, type Result, type Scenario } from './simulate.js';

export function replayCommand({ seed, only, without, events }: Scenario): string {
  const words = [
    `npm run simulate -- ${seed}`,
    only && `--only ${only}`,
    without && `--without ${without}`,
    events && `--events ${events.join() || 0}`,
  ];
  return words.filter(Boolean).join(' ');
}

/** The commands and faults, with the last `detail` lines of hooks, restarts and logs. */
export function report(scenario: Scenario, { violation, story, statuses }: Result, detail = 15): string {
  const details = story.flatMap((line, index) => (line.startsWith(' ') ? index : []));
  const firstShown = details.at(-Math.min(detail, details.length));
  return [
    `seed ${scenario.seed}: ${violation?.message ?? 'passed'}`,
    ...story.filter((line, index) => !line.startsWith(' ') || (detail > 0 && index >= firstShown)),
    'In the end:',
    ...statuses.map((status) => `  ${status}`),
    `Replay: ${replayCommand(scenario)}`,
    ...(violation ? [`Shrink: ${replayCommand(scenario)} --shrink`] : []),
  ].join('\n');
}

/** Leaves out events, one at a time, for as long as the same rule still breaks. */
export async function shrink(
  scenario: Scenario,
  result: Result,
  run = simulate,
): Promise<{ scenario: Scenario; result: Result }> {
  const reached = (number: number) => result.story.some((line) => line.startsWith(`event ${number}:`));
  const last = EVENT_NUMBERS.findLast(reached) ?? 0;
  // The event after the last one that was told may be the one that failed.
  let best = { scenario: { ...scenario, events: scenario.events ?? EVENT_NUMBERS.slice(0, last + 1) }, result };
  for (const number of best.scenario.events.toReversed()) {
    const smaller = { ...scenario, events: best.scenario.events.filter((each) => each !== number) };
    const outcome = await run(smaller);
    if (outcome.violation?.rule === result.violation.rule) best = { scenario: smaller, result: outcome };
  }
  return best;
}
