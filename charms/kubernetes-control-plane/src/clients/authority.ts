import type { SecretPlan } from 'charmkit';
import { SECRET_KEYS } from '../../../shared/interfaces/kube-control.js';
import { caBundle, type ClusterIdentity } from '../identity.js';
import type { Client } from './roster.js';

/** The Python control plane's label for it too. */
export const CA_LABEL = 'ca-certificate';

/**
 * A Python charm such as azure-cloud-provider trusts only the CA of its `certificates` relation, or the one in this
 * secret. With the built-in CA it can have no such relation.
 */
export function authoritySecret(identity: ClusterIdentity, clients: readonly Client[]): SecretPlan | undefined {
  const relations = new Set(clients.filter(({ node }) => !node).map(({ relation }) => relation));
  if (!identity.ca.key || relations.size === 0) return undefined;
  const grants = [...relations].map((relation) => ({ relation }));
  return { label: CA_LABEL, content: { [SECRET_KEYS.ca]: caBundle(identity) }, grants };
}
