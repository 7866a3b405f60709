// Every unit of a relation reads the key `completed`, so adding one VM to it wakes them all. On a large relation that is
// at rest, a newcomer is left out of that key. It is granted a secret instead, which it polls for and nobody else notices.
import type { SecretPlan } from 'charmkit';
import type { Client } from './clients.js';
import type { Answer } from './declaration.js';

export const SERVED_SECRET = 'azure-client-served';

/** With fewer VMs, the hooks that are saved do not matter. */
const LARGE = 16;
/** Juju takes one grant in each hook, so with more units on their way one write of the list is quicker. */
const MOST_NEWCOMERS = 4;
/** A new leader makes every grant again, and publishes nothing on the relation until it has. */
const MOST_UNLISTED = 16;

/** By relation id, the ids of the VMs that are served and left out of `completed`. */
export type Unlisted = Readonly<Record<string, readonly string[]>>;

export const isLarge = ({ extended, completed }: Answer): boolean => extended && Object.keys(completed).length >= LARGE;

interface Arrivals {
  before: Answer | undefined;
  unlisted: readonly string[];
  /** Those of the relation. */
  clients: readonly Client[];
  unitsBehind: number;
  modelUuid: string;
}

/** The VMs to leave out of the answer as it is published. */
export function nextUnlisted(
  answer: Answer,
  { before, unlisted, clients, unitsBehind, modelUuid }: Arrivals,
): string[] {
  if (!before || !isLarge(before) || !isLarge(answer)) return [];
  const newcomers = Object.keys(answer.completed).filter((vmId) => !(vmId in before.completed));
  if (newcomers.length > 0 && unitsBehind > MOST_NEWCOMERS) return [];
  const chosen = [...unlisted.filter((vmId) => vmId in answer.completed), ...newcomers];
  if (chosen.length > MOST_UNLISTED) return [];
  // Juju grants no secret to a single unit of another model.
  const canPoll = (client: Client): boolean => client.polls && client.modelUuid === modelUuid;
  return clients.every((client) => canPoll(client) || !chosen.includes(client.vmId)) ? chosen : [];
}

export function withoutUnlisted(answer: Answer, unlisted: readonly string[] = []): Answer {
  if (unlisted.length === 0) return answer;
  const listed = Object.entries(answer.completed).filter(([vmId]) => !unlisted.includes(vmId));
  return { ...answer, completed: Object.fromEntries(listed) };
}

/** It is made before it is needed, since publishing its URI wakes every unit too. */
export function servedSecret(answers: readonly Answer[], unlisted: Unlisted, clients: readonly Client[]): SecretPlan[] {
  if (!answers.some(isLarge)) return [];
  const readers = clients.filter(({ relation, vmId }) => unlisted[relation]?.includes(vmId));
  const grants = readers.map(({ relation, unit }) => ({ relation, unit }));
  return [{ label: SERVED_SECRET, content: { served: 'true' }, grants }];
}
