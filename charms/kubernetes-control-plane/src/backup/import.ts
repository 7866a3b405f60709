import { isStop } from 'charmkit';
import { IDENTITY_LABEL } from '../identity.js';
import type { ControlPlanePart, Input } from '../types.js';

/** Takes the place of the part that makes a new identity. */
export function importPart({ facts: { backup } }: Input): ControlPlanePart | undefined {
  const { importing } = backup;
  if (!importing) return undefined;
  // Granting a secret fires no hook.
  if (isStop(importing)) return { blocked: [importing.message], waiting: ['waiting for an identity'], wakeAfter: 15 };
  return { secrets: [{ label: IDENTITY_LABEL, content: () => importing }] };
}
