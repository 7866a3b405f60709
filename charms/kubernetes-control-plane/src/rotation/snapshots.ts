// Where rotations meet snapshots, which hold Secrets and tokens as they were when they were taken.
import type { SecretContent, Stop } from 'charmkit';
import { keyName } from '../../../shared/kubernetes/encryption.js';
import { reissueAccountTokens, trustOnly } from '../../../shared/kubernetes/rotation/pods.js';
import { rewriteSecrets } from '../../../shared/kubernetes/rotation/stored-secrets.js';
import { revokeOtherTokens } from '../../../shared/kubernetes/rotation/stored-tokens.js';
import { adminApi, identityAt, type ClusterIdentity } from '../identity.js';
import type { Input, StepContext } from '../types.js';
import { afterRotation, hasNext, SECOND_KEY, withoutNext } from './credentials.js';
import { otherOwner } from './ownership.js';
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

/** Takes out what a restore has brought back: revoked tokens, a dropped CA, and Secrets from before encryption. */
export async function tidyRestored(
  context: StepContext,
  input: Input,
  identity: ClusterIdentity,
): Promise<Stop | void> {
  const { machine, secondsLeft } = context;
  const { facts, settings, appState } = input;
  const api = adminApi(machine, identity);
  const inherited = appState.rotation?.replaced.includes('tokens') ?? false;
  const stop = await revokeOtherTokens(api, { seed: identity.tokenSeed, inherited }, secondsLeft);
  if (stop) return stop;
  if (!otherOwner('ca', facts, [settings.apiFlags])) await trustOnly(api, identity.ca.certificate);
  const unissued = identity.podTokenEpoch && (await reissueAccountTokens(api, identity.serviceAccountKey, secondsLeft));
  if (unissued) return unissued;
  if (identity.encryptionKeys.some((key) => key !== null))
    return rewriteSecrets(api, { id: `restore ${appState.restore?.done}`, machine, secondsLeft });
}
