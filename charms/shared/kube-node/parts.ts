import { isStop, waiting, type EffectContext, type Plan, type Stop } from 'charmkit';
import type { ComponentPlan } from '../kubernetes/components/component.js';

/** One concern's share of a plan. */
export type Part<D> = Plan<D> & Pick<ComponentPlan, 'flags' | 'configs'>;

/** Lists are joined in order, so services restart in the order of their parts. */
export function combine<D>(...parts: Part<D>[]): Part<D> {
  // Not `flatMap`, which would be a tenth of a plan's time.
  function all<T>(pick: (part: Part<D>) => readonly T[] | undefined): T[] {
    const items: T[] = [];
    for (const part of parts) for (const item of pick(part) ?? []) items.push(item);
    return items;
  }
  const wakeUps = parts.map(({ wakeAfter }) => wakeAfter).filter((seconds) => seconds !== undefined);
  return {
    packages: all((part) => part.packages),
    snaps: all((part) => part.snaps),
    files: all((part) => part.files),
    services: all((part) => part.services),
    steps: all((part) => part.steps),
    publish: all((part) => part.publish),
    secrets: all((part) => part.secrets),
    acceptSecrets: all((part) => part.acceptSecrets),
    ports: all((part) => part.ports),
    blocked: all((part) => part.blocked),
    waiting: [...new Set(all((part) => part.waiting))],
    flags: Object.assign({}, ...parts.map(({ flags }) => flags)),
    configs: Object.assign({}, ...parts.map(({ configs }) => configs)),
    message: parts.flatMap(({ message }) => message ?? []).join('; ') || undefined,
    workloadVersion: parts.findLast((part) => part.workloadVersion)?.workloadVersion,
    wakeAfter: wakeUps.length > 0 ? Math.min(...wakeUps) : undefined,
  };
}

/** The values as one object, or the first of them that is a `Stop`. */
export function allOf<T extends object>(values: T): { [K in keyof T]: Exclude<T[K], Stop> } | Stop {
  return Object.values(values).find(isStop) ?? (values as { [K in keyof T]: Exclude<T[K], Stop> });
}

const POLL_MS = 400;

/** Tries until no reason against is left, for a few seconds: much cheaper than a new hook for each try. */
export async function keepTrying(
  context: Pick<EffectContext<unknown>, 'machine' | 'secondsLeft'>,
  seconds: number,
  attempt: () => Promise<string | undefined>,
): Promise<Stop | undefined> {
  const deadline = context.machine.now() + Math.min(seconds, context.secondsLeft()) * 1000;
  for (;;) {
    const reason = await attempt();
    if (reason === undefined) return undefined;
    if (context.machine.now() >= deadline) return waiting(reason, 2);
    await context.machine.sleep(POLL_MS);
  }
}
