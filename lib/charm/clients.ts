import type { Client } from '../rollout/clients.js';
import { KEYS, parseReport, type Receipt, type Shared } from '../rollout/protocol.js';
import { digest } from '../plan/digest.js';
import type { Databags } from './databags.js';

export function sharedDigests(inputs: Record<string, unknown>): Shared {
  const present = Object.entries(inputs).filter(([, value]) => value !== undefined && value !== null);
  return Object.fromEntries(present.map(([source, value]) => [source, digest(value)]));
}

/** Whether the other side has said that it speaks the protocol. Until then it is told nothing of ours. */
export function speaksProtocol(bags: Databags): boolean {
  for (const bag of bags.units().values()) if (KEYS.hello in bag) return true;
  return false;
}

/** The units of a watched relation. */
export function clientsOf(bags: Databags, expects: Record<string, unknown> | undefined): Client[] {
  const expected = expects && sharedDigests(expects);
  return [...bags.units()].map(([unit, bag]) => ({
    unit,
    expected,
    speaks: KEYS.hello in bag,
    receipt: parseReport<Receipt>(bag[KEYS.report]),
  }));
}
