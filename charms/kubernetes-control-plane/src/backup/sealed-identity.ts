// The cluster's identity under a passphrase, as one line of text: scrypt, then AES-256-GCM.
import { createCipheriv, createDecipheriv, randomBytes, scryptSync } from 'node:crypto';
import { deflateSync, inflateSync } from 'node:zlib';
import { blocked, type SecretContent, type Stop } from 'charmkit';

const PREFIX = 'charmkit-identity-1:';
const CIPHER = 'aes-256-gcm';
const [SALT_BYTES, NONCE_BYTES, TAG_BYTES] = [16, 12, 16];
/** One of the settings in https://cheatsheetseries.owasp.org/cheatsheets/Password_Storage_Cheat_Sheet.html#scrypt. */
const COST = { N: 2 ** 17, r: 8, p: 1, maxmem: 2 ** 28 };
/** An identity has a few kilobytes. */
const MAX_LENGTH = 2 ** 18;

/** A passphrase from a file brings a line end, and the same letters can be typed as different code points. */
export const cleanPassphrase = (text: string): string => text.trim().normalize('NFC');

const keyFor = (passphrase: string, salt: Buffer): Buffer => scryptSync(cleanPassphrase(passphrase), salt, 32, COST);

export function sealIdentity(content: SecretContent, passphrase: string): string {
  const [salt, nonce] = [randomBytes(SALT_BYTES), randomBytes(NONCE_BYTES)];
  const cipher = createCipheriv(CIPHER, keyFor(passphrase, salt), nonce);
  // Before 3.6.9, a value in a Juju secret may have only 8 KB.
  const body = Buffer.concat([cipher.update(deflateSync(JSON.stringify(content))), cipher.final()]);
  return PREFIX + Buffer.concat([salt, nonce, cipher.getAuthTag(), body]).toString('base64');
}

/** The text may have been wrapped, indented or quoted on its way. A `Stop` says what is wrong with it. */
export function openIdentity(text: string, passphrase: string): SecretContent | Stop {
  if (text.length > MAX_LENGTH) return blocked(`its identity is longer than ${MAX_LENGTH} characters`);
  const line = text.replace(/[\s"']/g, '');
  const start = line.toLowerCase().indexOf(PREFIX);
  if (start < 0) return blocked(`its identity does not begin with ${PREFIX}`);
  const bytes = Buffer.from(line.slice(start + PREFIX.length), 'base64');
  let position = 0;
  const take = (length: number): Buffer => bytes.subarray(position, (position += length));
  const [salt, nonce, tag] = [take(SALT_BYTES), take(NONCE_BYTES), take(TAG_BYTES)];
  try {
    const decipher = createDecipheriv(CIPHER, keyFor(passphrase, salt), nonce, { authTagLength: TAG_BYTES });
    const packed = Buffer.concat([decipher.setAuthTag(tag).update(bytes.subarray(position)), decipher.final()]);
    return JSON.parse(inflateSync(packed, { maxOutputLength: 4 * MAX_LENGTH }).toString()) as SecretContent;
  } catch {
    return blocked('its passphrase is wrong, or its identity is damaged');
  }
}
