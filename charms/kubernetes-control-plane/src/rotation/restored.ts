import type { Stop } from 'charmkit';
import { reissueAccountTokens, trustOnly } from '../../../shared/kubernetes/rotation/pods.js';
import { rewriteSecrets } from '../../../shared/kubernetes/rotation/stored-secrets.js';
import { revokeOtherTokens } from '../../../shared/kubernetes/rotation/stored-tokens.js';
import { adminApi, type ClusterIdentity } from '../identity.js';
import type { Input, StepContext } from '../types.js';
import { otherOwner } from './ownership.js';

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
