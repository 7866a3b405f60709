// What to tell the operator about another charm.
import type { Plan } from 'charmkit';

export type Notice = Pick<Plan<unknown>, 'blocked' | 'waiting'>;

export const notRelated = (subject: string, application: string, endpoint: string, charm: string): string =>
  `${subject} comes from another charm, and none is related; run: juju integrate ${application}:${endpoint} ${charm}`;

export const notUsed = (subject: string, application: string, endpoint: string, other: string): string =>
  `${other} is related, but ${subject} is the built-in one; run: juju remove-relation ${application}:${endpoint} ${other}`;

export const unusable = (other: string, problem: string): string =>
  `${other} sent what cannot be used: ${problem}; see its status and log`;
