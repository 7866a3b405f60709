import type { Unit } from './state.js';
import type { World } from './world.js';

/** `80/tcp`, `80-90/udp` or `icmp`. */
function bounds(range: string): { protocol: string; from: number; to: number } {
  const [numbers = '', protocol = 'icmp'] = range.split('/');
  const [from = 0, to = from] = protocol === 'icmp' ? [] : numbers.split('-').map(Number);
  return { protocol, from, to };
}

export function overlap(one: string, other: string): boolean {
  const [a, b] = [bounds(one), bounds(other)];
  return a.protocol === b.protocol && a.from <= b.to && b.from <= a.to;
}

/** What is open on the unit's machine that the range collides with. The unit's own equal range is no collision. */
export function openConflict(world: World, unit: Unit, range: string): string | undefined {
  for (const owner of world.machine(unit.machine).units) {
    for (const other of world.unit(owner).ports.keys()) {
      if (overlap(range, other) && !(owner === unit.name && other === range)) {
        return `port range conflicts with ${other} (unit "${owner}")`;
      }
    }
  }
  return undefined;
}
