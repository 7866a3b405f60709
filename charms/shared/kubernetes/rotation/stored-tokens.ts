// Moves the charm's token Secrets from one seed to another.
import { waiting, type Stop } from 'charmkit';
import { must } from '../addons/cluster.js';
import { refOf, type ApiResult, type KubeObject, type KubernetesApi } from '../api.js';
import { ADMIN, CHARM_TOKEN, secretFor, TOKEN_SECRETS, TOKEN_TYPE, tokenFor } from '../tokens.js';

type TokenSecret = KubeObject<{ type?: string; data?: Record<string, string> }>;

/** The users that the Python charms made tokens for, and that this charm has its own for. */
const CLUSTER_USER = /^(admin|system:node:.+|system:kube-(proxy|scheduler|controller-manager))$/;

const valueIn = ({ data }: TokenSecret, key: string): string => Buffer.from(data?.[key] ?? '', 'base64').toString();
const isCharms = ({ metadata }: TokenSecret): boolean => metadata.labels?.[CHARM_TOKEN] !== undefined;
const isAdmins = (secret: TokenSecret): boolean => valueIn(secret, 'username') === ADMIN.user;

async function listTokens(api: KubernetesApi): Promise<TokenSecret[]> {
  const listed = await api.list<TokenSecret>(TOKEN_SECRETS, { fieldSelector: `type=${TOKEN_TYPE}` });
  return must(listed, 'list the tokens').filter(({ type }) => type === TOKEN_TYPE);
}

/** The Secret that the same holder has under this seed. */
function counterpart(secret: TokenSecret, seed: string): KubeObject {
  const [uid, username, groups] = [valueIn(secret, 'uid'), valueIn(secret, 'username'), valueIn(secret, 'groups')];
  const made = secretFor({ uid, username, groups, password: tokenFor(seed, { uid, user: username, group: groups }) });
  const { labels, annotations } = secret.metadata;
  return { ...made, metadata: { ...made.metadata, labels, annotations } };
}

function adminSecret(password: string): KubeObject {
  const made = secretFor({ uid: ADMIN.uid, username: ADMIN.user, groups: ADMIN.group ?? '', password });
  return { ...made, metadata: { ...made.metadata, labels: { [CHARM_TOKEN]: 'true' } } };
}

const counterparts = (stored: readonly TokenSecret[], seed: string): KubeObject[] =>
  stored.filter((secret) => isCharms(secret) && !isAdmins(secret)).map((secret) => counterpart(secret, seed));

async function inTime(
  requests: readonly (() => Promise<ApiResult<unknown>>)[],
  secondsLeft: () => number,
): Promise<Stop | void> {
  for (const [index, request] of requests.entries()) {
    if (index > 0 && secondsLeft() === 0) return waiting(`${requests.length - index} are left`, 1);
    const result = await request();
    if (result.ok || result.reason !== 'AlreadyExists') must(result, 'update the tokens');
  }
}

function additions(
  api: KubernetesApi,
  stored: readonly TokenSecret[],
  wanted: readonly KubeObject[],
): (() => Promise<ApiResult<unknown>>)[] {
  const names = new Set(stored.map(({ metadata }) => metadata.name));
  return wanted.filter(({ metadata }) => !names.has(metadata.name)).map((secret) => () => api.create(secret));
}

/**
 * Gives each holder a token from the new seed too. A unit's webhook knows only one administrator's token by itself, so
 * both of those are stored for the time being.
 */
export async function storeNewTokens(
  api: KubernetesApi,
  { seed, adminTokens }: { seed: string; adminTokens: readonly string[] },
  secondsLeft: () => number,
): Promise<Stop | void> {
  const stored = await listTokens(api);
  const wanted = [...counterparts(stored, seed), ...adminTokens.map(adminSecret)];
  return inTime(additions(api, stored, wanted), secondsLeft);
}

/** Leaves each holder with only its token from `seed`. With `inherited`, the Python charms' own tokens go too. */
export async function revokeOtherTokens(
  api: KubernetesApi,
  { seed, inherited }: { seed: string; inherited: boolean },
  secondsLeft: () => number,
): Promise<Stop | void> {
  const stored = await listTokens(api);
  const wanted = counterparts(stored, seed);
  const kept = new Set(wanted.map(({ metadata }) => metadata.name));
  const isOld = (secret: TokenSecret): boolean =>
    isCharms(secret)
      ? !kept.has(secret.metadata.name)
      : inherited && CLUSTER_USER.test(valueIn(secret, 'username').trim());
  const removals = stored.filter(isOld).map((secret) => () => api.delete(refOf(secret)));
  return inTime([...additions(api, stored, wanted), ...removals], secondsLeft);
}
