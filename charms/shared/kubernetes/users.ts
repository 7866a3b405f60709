// Every holder of a token Secret: people, and the programs of this charm and of the Python one.
import { randomBytes } from 'node:crypto';
import { refOf, type ApiResult, type KubernetesApi, type ObjectRef } from './api.js';
import { CHARM_TOKEN, secretFor, TOKEN_SECRETS, TOKEN_TYPE } from './tokens.js';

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
  const listed = await api.list<Body>(TOKEN_SECRETS, { fieldSelector: `type=${TOKEN_TYPE}` });
  if (!listed.ok) return listed;
  const users = listed.value.flatMap((secret) => {
    const value = (key: string): string =>
      Buffer.from(secret.data?.[key] ?? '', 'base64')
        .toString()
        .trim();
    const ofCharm = secret.metadata.labels?.[CHARM_TOKEN] !== undefined;
    return secret.type === TOKEN_TYPE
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
  return api.create(secretFor({ uid: user, username: user, groups, password }));
}
