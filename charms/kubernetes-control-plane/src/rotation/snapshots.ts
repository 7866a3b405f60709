// Where rotations meet snapshots, which hold Secrets and tokens as they were when they were taken.
import type { SecretContent } from 'charmkit';
import { identityAt } from '../identity.js';
import { afterRotation, hasNext, SECOND_KEY, withoutNext } from './credentials.js';
import { rotationSettings, type RotationState } from './stages.js';

/** The identity for a new model, which knows of no rotation: the credentials in use, and any other key still needed. */
export function exportable(content: SecretContent, state: RotationState | undefined): SecretContent {
  const rotation = rotationSettings(state);
  if (!rotation || rotation.phase === 'trust' || !hasNext(content, rotation)) return withoutNext(content);
  const [, second] = identityAt(content, rotation).encryptionKeys;
  return { ...afterRotation(content, rotation), ...(second && { [SECOND_KEY]: second }) };
}
