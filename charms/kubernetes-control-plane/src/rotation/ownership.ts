// Which credentials are the charm's to replace. The operator or another charm may have put their own in place.
import { refuse, type Stop } from 'charmkit';
import { ENCRYPTION_FLAG } from '../../../shared/kubernetes/encryption.js';
import type { FlagLayer } from '../../../shared/kubernetes/flags/index.js';
import type { Facts } from '../facts.js';
import type { Credential } from './credentials.js';
import type { RotationState } from './stages.js';

/** With one of these in an `*-extra-args` option, a program no longer reads the charm's file. */
const FLAGS: Record<Credential, readonly string[]> = {
  ca: [
    'client-ca-file',
    'requestheader-client-ca-file',
    'root-ca-file',
    'tls-cert-file',
    'kubelet-certificate-authority',
    'kubelet-client-certificate',
    'proxy-client-cert-file',
  ],
  'etcd-ca': ['etcd-cafile', 'etcd-certfile'],
  'service-account-key': ['service-account-signing-key-file', 'service-account-private-key-file'],
  'encryption-key': [ENCRYPTION_FLAG],
  tokens: ['authentication-token-webhook-config-file'],
};

/** Why the credential is not the charm's, if it is not. `layers` are the operator's flags. */
export function otherOwner(
  credential: Credential,
  { providers, identity }: Pick<Facts, 'providers' | 'identity'>,
  layers: readonly FlagLayer[],
): string | undefined {
  if (credential === 'ca' && providers.ca === 'related') return 'the CA belongs to the charm on `certificates`';
  if (credential === 'etcd-ca' && providers.etcd === 'related') return "etcd's CA belongs to the charm on `etcd`";
  if (credential === 'encryption-key' && identity?.encryptionConfig !== undefined)
    return "Secrets are encrypted with the Python charm's file, which this charm keeps as it is";
  for (const { origin, edits } of layers) {
    const edit = edits.find(({ name }) => FLAGS[credential].includes(name));
    if (edit) return `${origin} names --${edit.name}`;
  }
  return undefined;
}

/** The API server takes one encryption file, and cannot read what was written with another. */
export function refuseEncryption(
  facts: Facts,
  apiFlags: FlagLayer,
  state: RotationState | undefined,
): Stop | undefined {
  const owner = otherOwner('encryption-key', facts, [apiFlags]);
  if (owner === undefined) return undefined;
  if (facts.identity?.content['encryption-key'] || state?.change?.what.includes('encryption-key')) {
    return refuse({
      option: apiFlags.origin,
      rule: `it names --${ENCRYPTION_FLAG}, and the API server could then not read what the charm's key has encrypted`,
      remedy: 'take it out, set encrypt-secrets=false, and put it back once that is done',
    });
  }
  const { encrypts } = facts.rotation;
  if (encrypts === 'auto' || (encrypts === 'false' && facts.identity?.encryptionConfig === undefined)) return undefined;
  return refuse({ option: 'encrypt-secrets', value: encrypts, rule: owner, remedy: 'set it back to auto' });
}
