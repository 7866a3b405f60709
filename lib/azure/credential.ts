import { parseObject } from './json.js';

const MAX_LENGTH = 64 * 1024;
const GUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

/** A credential as the operator gave it. An empty field is worked out at login. */
export interface Credential {
  subscriptionId: string;
  tenantId: string;
  /** ARM. */
  endpoint: string;
  applicationId: string;
  password: string;
  /** In place of an application and a password: `name` or `group/name` of an identity that this VM has. */
  identityPath: string;
  /** Whether clients log in with identities of their own. */
  managedIdentity?: boolean;
}

/** The problem names a key and never quotes a value. */
export type Parsed = Credential | { problem: string };

function isHttpsOrigin(text: string): boolean {
  return /^https:\/\/[^/@?#\s]+$/.test(text) && URL.canParse(text);
}

/** From the keys of a Juju credential, a user secret or the `credentials` option. */
export function credentialFrom(given: Readonly<Record<string, unknown>>): Parsed {
  const fields = new Map(
    Object.entries(given).map(([key, value]) => [key.trim().toLowerCase().replaceAll('_', '-'), value]),
  );
  const read = (key: string): string => {
    const value = fields.get(key);
    return typeof value === 'string' || typeof value === 'boolean' || typeof value === 'number'
      ? String(value).trim()
      : '';
  };
  const identityPath = read('managed-identity-path');
  const required = ['subscription-id', ...(identityPath ? [] : ['application-id', 'application-password'])];
  const absent = required.filter((key) => read(key) === '');
  if (absent.length > 0) return { problem: `it lacks ${absent.join(' and ')}` };
  const malformed = ['subscription-id', 'managed-subscription-id', 'application-id'].find(
    (key) => read(key) !== '' && !GUID.test(read(key)),
  );
  if (malformed) return { problem: `its ${malformed} is not a GUID` };
  if (!/^[a-z0-9.-]*$/i.test(read('tenant-id'))) return { problem: 'its tenant-id is neither a GUID nor a domain' };
  const endpoint = read('endpoint').toLowerCase().replace(/\/$/, '');
  if (endpoint && !isHttpsOrigin(endpoint)) return { problem: 'its endpoint is not of the form https://HOST' };
  const managedIdentity = read('managed-identity').toLowerCase();
  if (!['', 'true', 'false'].includes(managedIdentity)) return { problem: 'its managed-identity is not true or false' };
  if (identityPath && managedIdentity === 'false') {
    return { problem: 'it has no password to give to clients, so its managed-identity cannot be false' };
  }
  return {
    subscriptionId: read('managed-subscription-id') || read('subscription-id'),
    tenantId: read('tenant-id'),
    endpoint,
    applicationId: read('application-id'),
    password: read('application-password'),
    identityPath,
    ...(managedIdentity !== '' && { managedIdentity: managedIdentity === 'true' }),
  };
}

/** PowerShell writes UTF-16, with or without a byte order mark. */
function decodeText(bytes: Buffer): string {
  if (bytes[0] === 0xfe || bytes[0] === 0) return new TextDecoder('utf-16be').decode(bytes);
  return new TextDecoder(bytes[0] === 0xff || bytes[1] === 0 ? 'utf-16le' : 'utf-8').decode(bytes);
}

/** A JSON object, as it is or in base64. */
export function parseCredential(text: string): Parsed {
  if (text.length > MAX_LENGTH) return { problem: 'it is longer than 64 KiB' };
  const json = (/^[\s\w+/=-]*$/.test(text) ? decodeText(Buffer.from(text, 'base64')) : text).trim();
  const fields = parseObject(json);
  if (fields) return credentialFrom(fields);
  if (!/\{\s*["'/]/.test(json)) return { problem: 'it is neither a JSON object nor the base64 of one' };
  return { problem: 'its JSON is not valid (look for a comment, a trailing comma, or text around the object)' };
}
