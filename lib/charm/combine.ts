import type { Plan } from './definition.js';

/**
 * Joins the parts of a plan. Lists keep their order, so services restart in the order of their parts.
 * Messages are joined, the earliest `wakeAfter` holds, and so does the last of any other value.
 *
 * @example
 * plan: (input) => combine(databasePart(input), proxyPart(input), { ports: ['443/tcp'] })
 */
export function combine<D>(...parts: readonly Plan<D>[]): Plan<D> {
  const plan: Record<string, unknown> = {};
  for (const part of parts) {
    for (const [key, value] of Object.entries(part)) {
      if (value !== undefined) plan[key] = key in plan ? join(key, plan[key], value) : value;
    }
  }
  return plan;
}

function join(key: string, earlier: unknown, later: unknown): unknown {
  if (key === 'message') return [earlier, later].filter(Boolean).join('; ');
  if (key === 'wakeAfter') return Math.min(earlier as number, later as number);
  if (!Array.isArray(earlier)) return later;
  const items: unknown[] = earlier.concat(later);
  return key === 'waiting' ? [...new Set(items)] : items;
}
