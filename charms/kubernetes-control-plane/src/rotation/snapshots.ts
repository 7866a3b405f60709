// Where rotations meet snapshots, which hold Secrets and tokens as they were when they were taken.
import type { SecretContent } from 'charmkit';
import { keyName } from '../../../shared/kubernetes/encryption.js';
import { identityAt, type ClusterIdentity } from '../identity.js';
import { afterRotation, hasNext, SECOND_KEY, withoutNext } from './credentials.js';
import { rotationSettings, type RotationState } from './stages.js';

/** The names of the keys that the API servers read with, and will not drop before the Secrets are rewritten. */
export function lastingKeys({ encryptionKeys }: ClusterIdentity, state: RotationState | undefined): string[] {
  const { what = [], stage = '' } = state?.change ?? {};
  const isOneToGo = what.some((each) => each === 'encryption-key') && stage !== 'switch' && stage !== 'rewrite';
  return (isOneToGo ? encryptionKeys.slice(0, 1) : encryptionKeys).flatMap((key) => (key === null ? [] : keyName(key)));
}

/** The identity for a new model, which knows of no rotation: the credentials in use, and any other key still needed. */
export function exportable(content: SecretContent, state: RotationState | undefined): SecretContent {
  const rotation = rotationSettings(state);
  if (!rotation || rotation.phase === 'trust' || !hasNext(content, rotation)) return withoutNext(content);
  const [, second] = identityAt(content, rotation).encryptionKeys;
  return { ...afterRotation(content, rotation), ...(second && { [SECOND_KEY]: second }) };
}
