import type { Hold } from './protocol.js';

/** Whether a unit may have the turn that it asks for. `wait` passes by itself, and `blocked` needs an operator. */
export type Clearance = { kind: 'go' } | { kind: 'wait' } | { kind: 'blocked'; hold: Hold };

export const GO: Clearance = { kind: 'go' };
export const WAIT: Clearance = { kind: 'wait' };
export const blockedBy = (hold: Hold): Clearance => ({ kind: 'blocked', hold });
