// What the leader keeps in the secret `cluster-identity`.
import { identityPart, revisedIdentityPart } from '../identity.js';
import type { ControlPlanePart, Input } from '../types.js';
import { afterRotation, hasNext, withNext, withoutNext } from './credentials.js';
import { otherOwner } from './ownership.js';

function revision({ appState, facts: { identity, rotation } }: Input): ControlPlanePart | undefined {
  const change = appState.rotation?.change;
  if (!identity || !change) return undefined;
  const { content } = identity;
  const { draft } = rotation;
  if (change.stage === 'finish' && hasNext(content, change))
    return revisedIdentityPart(change.course === 'forward' ? afterRotation(content, change) : withoutNext(content));
  if (change.stage === 'prepare' && !hasNext(content, change) && draft?.id === change.id)
    return revisedIdentityPart(withNext(content, change, draft.content));
  return undefined;
}

/** The secret is made once, so only a new cluster gets an encryption key without being asked. */
export function identitySecretPart(input: Input): ControlPlanePart {
  const { facts, settings } = input;
  const isOthers = facts.origin.inherited || otherOwner('encryption-key', facts, [settings.apiFlags]) !== undefined;
  const encrypts = facts.rotation.encrypts !== 'false' && !isOthers;
  return revision(input) ?? identityPart(facts.now, undefined, { encrypts });
}
