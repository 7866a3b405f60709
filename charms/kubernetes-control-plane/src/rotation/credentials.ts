// How the credentials lie in the secret `cluster-identity`. During a rotation it has the new ones too, each under
// `next-` and its usual key.
import { randomBytes } from 'node:crypto';
import type { SecretContent } from 'charmkit';
import { keyName, newEncryptionKey } from '../../../shared/kubernetes/encryption.js';
import { newAuthority, newServiceAccountKey } from '../../../shared/kubernetes/pki.js';

export const CREDENTIALS = ['ca', 'etcd-ca', 'service-account-key', 'encryption-key', 'tokens'] as const;
export type Credential = (typeof CREDENTIALS)[number];

/** Only in an identity that was exported while Secrets were under two keys. It reads, until the next rotation. */
export const SECOND_KEY = 'second-encryption-key';

const KEYS: Record<Credential, readonly string[]> = {
  ca: ['ca-certificate', 'ca-key'],
  'etcd-ca': ['etcd-ca-certificate', 'etcd-ca-key'],
  'service-account-key': ['service-account-key', 'pod-token-epoch'],
  'encryption-key': ['encryption-key', SECOND_KEY],
  tokens: ['token-seed', 'admin-token'],
};

const NEXT = 'next-';
const NEXT_ID = 'next-id';
/** An API server only ever borrows these. Snapshots from before a rotation need them. */
const RETIRED = 'retired-encryption-keys';

/** In place of a key's name: Secrets are to be stored in the clear. */
export const NO_KEY = 'none';

export interface Order {
  id: string;
  what: readonly Credential[];
  /** The name of a retired encryption key to go back to, or `NO_KEY`. Default: a new key. */
  key?: string;
}

export const retiredKeys = (content: SecretContent): string[] => content[RETIRED]?.split(' ') ?? [];

/** Every encryption key that the secret has, in use or not. */
export function heldKeys(content: SecretContent): string[] {
  const inUse = ['encryption-key', `${NEXT}encryption-key`, SECOND_KEY].flatMap((key) => content[key] ?? []);
  return [...new Set([...inUse, ...retiredKeys(content)])];
}

async function authority(name: 'ca' | 'etcd-ca', commonName: string, now: number): Promise<SecretContent> {
  const { certificate, key } = await newAuthority(commonName, now);
  return { [`${name}-certificate`]: certificate, [`${name}-key`]: key };
}

/** For a new cluster. */
export async function firstCredentials(now: number, encrypts: boolean): Promise<SecretContent> {
  return {
    ...(await authority('ca', 'kubernetes-ca', now)),
    ...(await authority('etcd-ca', 'etcd-ca', now)),
    'service-account-key': newServiceAccountKey(),
    'token-seed': randomBytes(32).toString('hex'),
    ...(encrypts && { 'encryption-key': newEncryptionKey() }),
  };
}

/** The new credentials, under their usual keys. A CA gets a new name, since some clients find an issuer by name alone. */
export async function newCredentials(content: SecretContent, order: Order, now: number): Promise<SecretContent> {
  const { id, what, key } = order;
  const encryptionKey = key ? retiredKeys(content).find((each) => keyName(each) === key) : newEncryptionKey();
  const suffix = id.slice(0, 8);
  return {
    ...(what.includes('ca') && (await authority('ca', `kubernetes-ca-${suffix}`, now))),
    ...(what.includes('etcd-ca') && (await authority('etcd-ca', `etcd-ca-${suffix}`, now))),
    ...(what.includes('service-account-key') && {
      'service-account-key': newServiceAccountKey(),
      'pod-token-epoch': id,
    }),
    ...(what.includes('encryption-key') && encryptionKey && { 'encryption-key': encryptionKey }),
    ...(what.includes('tokens') && { 'token-seed': randomBytes(32).toString('hex') }),
  };
}

export const hasNext = (content: SecretContent, { id }: Order): boolean => content[NEXT_ID] === id;

export const withoutNext = (content: SecretContent): SecretContent =>
  Object.fromEntries(Object.entries(content).filter(([key]) => !key.startsWith(NEXT)));

export function withNext(content: SecretContent, { id }: Order, fresh: SecretContent): SecretContent {
  const next = Object.entries(fresh).map(([key, value]) => [`${NEXT}${key}`, value] as const);
  return { ...withoutNext(content), ...Object.fromEntries(next), [NEXT_ID]: id };
}

/** The content with `fresh` in place of these credentials. An encryption key that is replaced is retired. */
function replacing(content: SecretContent, what: readonly Credential[], fresh: SecretContent): SecretContent {
  const replaced = [RETIRED, ...what.flatMap((credential) => KEYS[credential])];
  const kept = Object.entries(withoutNext(content)).filter(([key]) => !replaced.includes(key));
  const after: SecretContent = { ...Object.fromEntries(kept), ...fresh };
  const known = new Set([...retiredKeys(content), content['encryption-key']]);
  const retired = [...known].filter((key) => key && key !== after['encryption-key']);
  return { ...after, ...(retired.length > 0 && { [RETIRED]: retired.join(' ') }) };
}

/** The content as it will be once the rotation is over. */
export function afterRotation(content: SecretContent, { what }: Order): SecretContent {
  const next = Object.entries(content).filter(([key]) => key.startsWith(NEXT) && key !== NEXT_ID);
  return replacing(content, what, Object.fromEntries(next.map(([key, value]) => [key.slice(NEXT.length), value])));
}
