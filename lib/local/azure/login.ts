import type { Answer, Exchange } from './exchange.js';
import { AzureError, find, guid, same, vmId } from './state.js';
import type { Azure, Resource } from './state.js';

const TOKEN_SECONDS = 3600;
/**
 * Azure Stack's name for its own directory. With any other tenant, Go's login library first asks Microsoft's public
 * service about the stand-in, which a local run must not do.
 */
export const OWN_DIRECTORY = 'adfs';

interface Claims {
  oid: string;
  password?: number;
}

const encode = (value: object): string => Buffer.from(JSON.stringify(value)).toString('base64url');
const signature = (azure: Azure, payload: string): string => guid(`${azure.tenantId} ${payload}`);

function issue(azure: Azure, { now, log }: Exchange, claims: Claims, numbers: (value: number) => unknown): Answer {
  Object.assign(log, { principal: claims.oid, password: claims.password });
  const exp = Math.floor(now / 1000) + TOKEN_SECONDS;
  const payload = encode({ ...claims, tid: azure.tenantId, exp });
  const json = {
    access_token: `${encode({ typ: 'JWT', alg: 'none' })}.${payload}.${signature(azure, payload)}`,
    token_type: 'Bearer',
    expires_in: numbers(TOKEN_SECONDS),
    expires_on: numbers(exp),
  };
  return { status: 200, json };
}

/** The object id behind a request's bearer token. */
export function authenticate(azure: Azure, { headers, now, log }: Exchange): string {
  const [, payload = '', signed] = (headers.authorization ?? '').split('.');
  if (signed !== signature(azure, payload)) throw new AzureError(401, 'InvalidAuthenticationToken', 'No valid token.');
  const claims = JSON.parse(Buffer.from(payload, 'base64url').toString()) as Claims & { exp: number };
  if (claims.exp * 1000 < now) throw new AzureError(401, 'ExpiredAuthenticationToken', 'The token has expired.');
  Object.assign(log, { principal: claims.oid, password: claims.password });
  return claims.oid;
}

function passwordLogin(azure: Azure, exchange: Exchange, tenant: string): Answer {
  const form = new URLSearchParams(exchange.body);
  const { id, objectId, passwords } = azure.application;
  if (tenant !== azure.tenantId && tenant !== OWN_DIRECTORY)
    throw new AzureError(400, 'invalid_request', 'AADSTS90002: Tenant not found.');
  if (form.get('client_id') !== id) {
    throw new AzureError(400, 'unauthorized_client', 'AADSTS700016: The application was not found in the directory.');
  }
  const password = passwords.find(({ value }) => value === form.get('client_secret'))?.generation;
  if (!password) throw new AzureError(401, 'invalid_client', 'AADSTS7000215: Invalid client secret provided.');
  // Version 1 of the protocol sends its numbers as strings.
  return issue(azure, exchange, { oid: objectId, password }, exchange.path.includes('/v2.0/') ? Number : String);
}

/** Login, and the documents that lead a client to it. Undefined for any other request. */
export function answerLogin(azure: Azure, exchange: Exchange): Answer | undefined {
  const { endpoint } = azure;
  if (exchange.path === '/metadata/endpoints') {
    const authentication = { loginEndpoint: `${endpoint}/`, audiences: [`${endpoint}/`] };
    const json = { authentication, galleryEndpoint: endpoint, graphEndpoint: endpoint, portalEndpoint: endpoint };
    // The later versions of this document list clouds by name.
    const isList = exchange.url.searchParams.get('api-version') === '2019-05-01';
    return {
      status: 200,
      json: isList ? [{ name: 'AzureStackCloud', resourceManager: endpoint, authentication }] : json,
    };
  }
  const [, tenant = '', rest = ''] = /^\/([^/]+)\/(.*)$/.exec(exchange.path) ?? [];
  if (/^oauth2\/(v2\.0\/)?token$/.test(rest)) return passwordLogin(azure, exchange, tenant);
  if (!/^(v2\.0\/)?\.well-known\/openid-configuration$/.test(rest)) return undefined;
  const base = `${endpoint}/${tenant}`;
  const json = {
    issuer: `${base}/v2.0`,
    token_endpoint: `${base}/oauth2/v2.0/token`,
    authorization_endpoint: `${base}/oauth2/v2.0/authorize`,
    end_session_endpoint: `${base}/oauth2/v2.0/logout`,
    jwks_uri: `${base}/discovery/v2.0/keys`,
  };
  return { status: 200, json };
}

function identityLogin(azure: Azure, exchange: Exchange, vm: Resource): Answer {
  const assigned = exchange.url.searchParams.get('msi_res_id');
  const oid = assigned ? find(azure, assigned)?.properties.principalId : vm.identity?.principalId;
  const attached = !assigned || Object.keys(vm.identity?.userAssignedIdentities ?? {}).some((id) => same(id, assigned));
  if (!oid || !attached) throw new AzureError(400, 'invalid_request', 'Identity not found');
  return issue(azure, exchange, { oid }, String);
}

/** Instance metadata. Azure knows the caller by its address; here each machine has a URL of its own. */
export function answerMetadata(azure: Azure, exchange: Exchange): Answer {
  const [, name = '', rest] = /^\/machines\/([^/]+)\/metadata\/(.*)$/.exec(exchange.path) ?? [];
  const vm = find(azure, vmId(azure, name));
  if (exchange.headers.metadata !== 'true') throw new AzureError(400, 'invalid_request', 'No Metadata header.');
  if (vm && rest === 'identity/oauth2/token') return identityLogin(azure, exchange, vm);
  if (!vm || rest !== 'instance') throw new AzureError(404, 'NotFound', 'Not found.');
  const compute = {
    azEnvironment: 'JujuLocalCloud',
    location: vm.location,
    name: vm.name,
    resourceGroupName: azure.resourceGroup,
    resourceId: vm.id,
    subscriptionId: azure.subscriptionId,
    vmId: vm.properties.vmId,
  };
  return { status: 200, json: { compute } };
}
