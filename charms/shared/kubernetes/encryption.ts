// Encryption of Secrets at rest. https://kubernetes.io/docs/tasks/administer-cluster/encrypt-data/
import { randomBytes } from 'node:crypto';
import { digest, type FilePlan } from 'charmkit';
import { PATHS } from './paths.js';

export const ENCRYPTION_FLAG = 'encryption-provider-config';

/** A key in base64, or `null` for no encryption. */
export type EncryptionKey = string | null;

export const newEncryptionKey = (): string => randomBytes(32).toString('base64');

/** etcd holds this name beside each value that the key encrypted. It is no secret. */
export const keyName = (key: string): string => `key-${digest(key).slice(0, 8)}`;

/**
 * The API server writes with the first key, and reads with any. It can always read what is not encrypted, as a restored
 * snapshot may be. Undefined if there is no key. Unlike AES-GCM, secretbox needs no new key after a number of writes.
 */
export function encryptionFile(keys: readonly EncryptionKey[]): FilePlan | undefined {
  if (keys.every((key) => key === null)) return undefined;
  const providers = [...new Set([...keys, null])].map((key) =>
    key === null ? { identity: {} } : { secretbox: { keys: [{ name: keyName(key), secret: key }] } },
  );
  const config = {
    apiVersion: 'apiserver.config.k8s.io/v1',
    kind: 'EncryptionConfiguration',
    resources: [{ resources: ['secrets'], providers }],
  };
  return { path: PATHS.encryptionConfig, content: `${JSON.stringify(config, null, 2)}\n`, secret: true };
}
