import { readFields } from './credential-text.js';

const GUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

/** What the Azure CLI calls Juju's keys, without and with `--json-auth`. */
const CLI_NAMES: Record<string, string[]> = {
  'application-id': ['appId', 'clientId'],
  'application-password': ['password', 'clientSecret'],
  'tenant-id': ['tenant'],
  endpoint: ['resourceManagerEndpointUrl'],
};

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

/** Letter case, "-" and "_" make no difference, and a Juju secret's keys can only be in lower case. */
const plain = (key: string): string => key.toLowerCase().replace(/[\s_-]/g, '');

function scalar(value: unknown): string {
  return typeof value === 'string' || typeof value === 'boolean' || typeof value === 'number' ? `${value}`.trim() : '';
}

/** From the keys of a Juju credential, a user secret or the `credentials` option. */
export function credentialFrom(given: Readonly<Record<string, unknown>>): Parsed {
  const fields = Object.entries(given).map(([key, value]) => ({ key: plain(key), value: scalar(value) }));
  const has = (name: string): boolean => fields.some(({ key, value }) => key === plain(name) && value !== '');
  const valuesOf = (name: string): string[] => {
    const keys = [name, ...(CLI_NAMES[name] ?? [])].map(plain);
    return fields.filter(({ key, value }) => keys.includes(key) && value !== '').map(({ value }) => value);
  };
  const read = (name: string): string => valuesOf(name)[0] ?? '';
  const twice = Object.keys(CLI_NAMES).find((name) => new Set(valuesOf(name)).size > 1);
  if (twice) return { problem: `it gives its ${twice} under two names, with different values` };
  const identityPath = read('managed-identity-path');
  if (read('application-password') === '' && ['fileWithCertAndPrivateKey', 'clientCertificate'].some(has)) {
    return { problem: 'it has a certificate and no password; make one with az ad sp credential reset --append' };
  }
  const required = [
    // Without --json-auth, the Azure CLI prints no subscription.
    ...(has('appId') ? [] : ['subscription-id']),
    ...(identityPath ? [] : ['application-id', 'application-password']),
  ];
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

/** From the text of the `credentials` option, or of a secret's key of that name. */
export function parseCredential(text: string): Parsed {
  const read = readFields(text);
  return 'problem' in read ? read : credentialFrom(read.fields);
}
