// Bearer tokens, stored as the Python charms store them: each in a Secret that the token webhook reads.
import { createHmac, hash } from 'node:crypto';
import { refOf, type ApiFailure, type KubeObject, type KubernetesApi } from './api.js';
import { nodeRef } from './nodes.js';

export const TOKEN_SECRETS = { apiVersion: 'v1', kind: 'Secret', namespace: 'kube-system' };
export const TOKEN_TYPE = 'juju.is/token-auth';
/** The label of a token that the charm derives, and would make again. */
export const CHARM_TOKEN = 'charmkit.io/token';
export const OWNER = 'charmkit.io/unit';
export const USER = 'charmkit.io/user';
const NODE_USER = 'system:node:';

export const NODES_GROUP = 'system:nodes';

export interface Identity {
  uid: string;
  user: string;
  group?: string;
  /** The unit that it was made for, and with which it goes. */
  unit?: string;
}

export const ADMIN: Identity = { uid: 'admin', user: 'admin', group: 'system:masters' };
export const CONTROLLER_MANAGER: Identity = { uid: 'kube-controller-manager', user: 'system:kube-controller-manager' };
export const SCHEDULER: Identity = { uid: 'kube-scheduler', user: 'system:kube-scheduler' };
export const PROXY: Identity = { uid: 'kube-proxy', user: 'system:kube-proxy' };

export const nodeUser = (node: string): string => `${NODE_USER}${node}`;

export function nodeOfUser(user: string): string | undefined {
  return (user.startsWith(NODE_USER) && user.slice(NODE_USER.length)) || undefined;
}

export function unitIdentity(unit: string, user: string, group: string): Identity {
  return { uid: unit, user, group, unit };
}

/** Every unit that has the seed derives the same token, so none has to be passed around or remembered. */
export function tokenFor(seed: string, { uid, user, group = '' }: Identity): string {
  const code = createHmac('sha256', seed).update(JSON.stringify([uid, user, group]));
  return `${uid}::${code.digest('hex').slice(0, 32)}`;
}

/** The Secret from which the token webhook reads one token. `password` is the token. */
export function secretFor(values: { uid: string; username: string; groups: string; password: string }): KubeObject {
  const { apiVersion, kind, namespace } = TOKEN_SECRETS;
  const name = `auth-${values.uid.toLowerCase().replace(/[^a-z0-9]+/g, '-')}-${hash('sha256', values.password).slice(0, 10)}`;
  const encoded = Object.entries(values).map(([key, value]) => [key, Buffer.from(value).toString('base64')]);
  return { apiVersion, kind, metadata: { name, namespace }, type: TOKEN_TYPE, data: Object.fromEntries(encoded) };
}

function tokenSecret(seed: string, identity: Identity): KubeObject {
  const { uid, user, group = '', unit } = identity;
  const secret = secretFor({ uid, username: user, groups: group, password: tokenFor(seed, identity) });
  const annotations = { [USER]: user, ...(unit && { [OWNER]: unit }) };
  return { ...secret, metadata: { ...secret.metadata, labels: { [CHARM_TOKEN]: 'true' }, annotations } };
}

export async function createMissing(api: KubernetesApi, object: KubeObject): Promise<ApiFailure | undefined> {
  const created = await api.create(object);
  return created.ok || created.reason === 'AlreadyExists' ? undefined : created;
}

export function createToken(api: KubernetesApi, seed: string, identity: Identity): Promise<ApiFailure | undefined> {
  return createMissing(api, tokenSecret(seed, identity));
}

export async function deleteToken(
  api: KubernetesApi,
  seed: string,
  identity: Identity,
): Promise<ApiFailure | undefined> {
  const deleted = await api.delete(refOf(tokenSecret(seed, identity)));
  return deleted.ok ? undefined : deleted;
}

/** The units that have a token stored. Empty if they cannot be listed. */
export async function unitsWithTokens(api: KubernetesApi): Promise<string[]> {
  const listed = await api.list(TOKEN_SECRETS, { labelSelector: CHARM_TOKEN });
  return listed.ok ? listed.value.flatMap(({ metadata }) => metadata.annotations?.[OWNER] ?? []) : [];
}

/** One request, which is safe to repeat. */
export type TokenChange = () => Promise<ApiFailure | undefined>;

/**
 * The requests that leave exactly `wanted` with a token from each seed, apart from the units that `isKept` accepts.
 * A Node is deleted with its last token, and before it, so that an interruption cannot leave the Node behind.
 */
export async function tokenChanges(
  api: KubernetesApi,
  seeds: readonly string[],
  wanted: readonly Identity[],
  isKept: (unit: string) => boolean,
): Promise<TokenChange[] | ApiFailure> {
  const listed = await api.list(TOKEN_SECRETS, { labelSelector: CHARM_TOKEN });
  if (!listed.ok) return listed;
  const secrets = wanted.flatMap((identity) => seeds.map((seed) => tokenSecret(seed, identity)));
  const wantedNames = new Set(secrets.map(({ metadata }) => metadata.name));
  const existing = new Set(listed.value.map(({ metadata }) => metadata.name));
  const isStale = ({ metadata }: KubeObject): boolean => {
    const unit = metadata.annotations?.[OWNER];
    return unit !== undefined && !isKept(unit) && !wantedNames.has(metadata.name);
  };
  const userOf = ({ metadata }: KubeObject): string => metadata.annotations?.[USER] ?? '';
  const remainingUsers = new Set([...secrets, ...listed.value.filter((secret) => !isStale(secret))].map(userOf));

  const additions = secrets.filter(({ metadata }) => !existing.has(metadata.name));
  const removals = listed.value.filter(isStale).flatMap((secret) => {
    const node = remainingUsers.has(userOf(secret)) ? undefined : nodeOfUser(userOf(secret));
    return node ? [nodeRef(node), refOf(secret)] : [refOf(secret)];
  });
  return [
    ...additions.map((secret) => () => createMissing(api, secret)),
    ...removals.map((ref) => () => api.delete(ref).then((result) => (result.ok ? undefined : result))),
  ];
}
