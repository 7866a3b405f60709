import { waiting, type Stop } from 'charmkit';
import { encryptionFile } from '../../../shared/kubernetes/encryption.js';
import { PATHS } from '../../../shared/kubernetes/paths.js';
import { reissueAccountTokens, trustOnly } from '../../../shared/kubernetes/rotation/pods.js';
import { rewriteSecrets, scrubHistory } from '../../../shared/kubernetes/rotation/stored-secrets.js';
import { revokeOtherTokens } from '../../../shared/kubernetes/rotation/stored-tokens.js';
import { tlsOnMachine } from '../etcd/client.js';
import { adminApi, type ClusterIdentity } from '../identity.js';
import type { Input, StepContext } from '../types.js';
import { borrowedKeys } from './borrowed.js';
import { otherOwner } from './ownership.js';

/** Leaves nothing in etcd that needs a borrowed key. */
export async function rewriteBorrowed(
  context: StepContext,
  input: Input,
  identity: ClusterIdentity,
): Promise<Stop | void> {
  const { machine, secondsLeft } = context;
  const { borrowedKeys: borrowed, restore } = input.appState;
  // A unit that missed a rotation would write with the old key. No step runs in a turn, so the file is what runs.
  const planned = encryptionFile([...identity.encryptionKeys, ...borrowedKeys(input)]);
  if (machine.readFile(PATHS.encryptionConfig) !== planned?.content)
    return waiting("waiting for this unit's API server to get its keys in a turn");
  const job = { id: `borrowed ${borrowed?.number} ${restore?.done}`, machine, secondsLeft };
  return (await rewriteSecrets(adminApi(machine, identity), job)) ?? scrubHistory(job, tlsOnMachine(machine));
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
