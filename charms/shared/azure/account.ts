import { CUSTOM_CLOUD, ENDPOINT_VARIABLE, PUBLIC_CLOUD, knownCloud, type Cloud } from './clouds.js';
import type { Credential } from './credential.js';
import { AzureFailure } from './failure.js';
import { isObject, parseObject, textOf } from './json.js';
import { readInstance } from './metadata.js';
import { send, type Route } from './transport.js';

/** What has to be looked up for a credential before it can log in. None of it is secret. */
export interface Directory {
  cloud: Cloud;
  tenantId: string;
  /** Only for a credential that names none. */
  subscriptionId?: string;
}

export interface Account extends Directory {
  credential: Credential;
}

export function accountOf(
  credential: Credential,
  { cloud, tenantId, subscriptionId = credential.subscriptionId }: Directory,
): Account {
  return { credential: { ...credential, subscriptionId }, cloud, tenantId };
}

/** In `/etc/environment`: `false` where the Kubernetes programs cannot reach Azure's instance metadata. */
export const KUBERNETES_IDENTITY_VARIABLE = 'AZURE_KUBERNETES_MANAGED_IDENTITY';

/** Azure Stack may have no managed identities. Metadata that does not answer proves nothing, so that throws. */
export async function isAzureStack(machine: Route['machine'], { cloud }: Directory): Promise<boolean> {
  if (cloud.name !== CUSTOM_CLOUD) return false;
  const vm = await readInstance(machine);
  if ('problem' in vm) throw new AzureFailure('unavailable', vm.problem);
  return /^(AzureStack.*)?$/i.test(vm.cloud);
}

async function ownEndpoint({ machine }: Route): Promise<string> {
  const configured = machine.environment(ENDPOINT_VARIABLE);
  if (configured) return configured.replace(/\/$/, '');
  const vm = await readInstance(machine);
  const cloud = 'problem' in vm || vm.cloud === '' ? PUBLIC_CLOUD : knownCloud(vm.cloud);
  if (cloud) return cloud.endpoint;
  throw new AzureFailure('rejected', 'this machine is in a custom cloud, so the credential needs an endpoint');
}

async function describeCloud(route: Route, endpoint: string): Promise<Cloud> {
  const notArm = new AzureFailure('rejected', `${endpoint} is not an Azure Resource Manager endpoint`);
  if (!endpoint.startsWith('https://') || !URL.canParse(endpoint)) throw notArm;
  const { body } = await send(route, { url: `${endpoint}/metadata/endpoints?api-version=1.0` });
  const login = parseObject(body)?.authentication;
  if (!isObject(login) || !Array.isArray(login.audiences)) throw notArm;
  const authority = textOf(login.loginEndpoint).replace(/\/$/, '');
  if (!authority.startsWith('https://') || !URL.canParse(authority)) throw notArm;
  return { name: CUSTOM_CLOUD, endpoint, authority, audience: textOf(login.audiences[0]) };
}

/** Juju's credentials have no tenant. ARM names it when it turns away a request without a token. */
async function discoverTenant(route: Route, { endpoint }: Cloud, subscription: string): Promise<string> {
  const { headers } = await send(route, { url: `${endpoint}/subscriptions/${subscription}?api-version=2016-06-01` });
  const tenant = /authorization_uri="[^"]*\/([0-9a-f-]{36})\/?"/i.exec(headers['www-authenticate'] ?? '')?.[1];
  if (tenant) return tenant;
  throw new AzureFailure('rejected', `${endpoint} does not know its subscription-id`);
}

async function ownSubscription({ machine }: Route): Promise<string> {
  const vm = await readInstance(machine);
  if ('problem' in vm) throw new AzureFailure('rejected', `it lacks subscription-id, and ${vm.problem}`);
  return vm.subscriptionId;
}

export async function findDirectory(route: Route, credential: Credential): Promise<Directory> {
  const endpoint = credential.endpoint || (await ownEndpoint(route));
  const cloud = knownCloud(endpoint) ?? (await describeCloud(route, endpoint));
  const subscriptionId = credential.subscriptionId || (await ownSubscription(route));
  const tenantId = credential.tenantId || (await discoverTenant(route, cloud, subscriptionId));
  return { cloud, tenantId, ...(credential.subscriptionId === '' && { subscriptionId }) };
}
