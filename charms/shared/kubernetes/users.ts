// Every holder of a token Secret: people, and the programs of this charm and of the Python one.
import { hash, randomBytes } from 'node:crypto';
import { refOf, type ApiResult, type KubernetesApi, type ObjectRef } from './api.js';

const SECRETS = { apiVersion: 'v1', kind: 'Secret', namespace: 'kube-system' };
const TYPE = 'juju.is/token-auth';

export interface User {
  name: string;
  token: string;
  secret: ObjectRef;
  /** The charm would make it again. */
  ofCharm: boolean;
}

export const newToken = (name: string): string => `${name}::${randomBytes(16).toString('hex')}`;

export async function listUsers(api: KubernetesApi): Promise<ApiResult<User[]>> {
  type Body = { type?: string; data?: Record<string, string> };
  const listed = await api.list<Body>(SECRETS, { fieldSelector: `type=${TYPE}` });
  if (!listed.ok) return listed;
  const users = listed.value.flatMap((secret) => {
    const value = (key: string): string =>
      Buffer.from(secret.data?.[key] ?? '', 'base64')
        .toString()
        .trim();
    const ofCharm = secret.metadata.labels?.['charmkit.io/token'] !== undefined;
    return secret.type === TYPE
      ? { name: value('username'), token: value('password'), secret: refOf(secret), ofCharm }
      : [];
  });
  return { ok: true, value: users };
}

/** `groups` has commas between. */
export function storeUser(
  api: KubernetesApi,
  user: string,
  groups: string,
  password: string,
): Promise<ApiResult<unknown>> {
  const name = `auth-${user.toLowerCase().replace(/[^a-z0-9]+/g, '-')}-${hash('sha256', password).slice(0, 10)}`;
  const values = Object.entries({ uid: user, username: user, groups, password });
  return api.create({
    apiVersion: SECRETS.apiVersion,
    kind: SECRETS.kind,
    metadata: { name, namespace: SECRETS.namespace },
    type: TYPE,
    data: Object.fromEntries(values.map(([key, value]) => [key, Buffer.from(value).toString('base64')])),
  });
}
