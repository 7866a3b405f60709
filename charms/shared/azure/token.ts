import { ClientSecretCredential, createHttpHeaders, type HttpClient } from '#azure-sdk';
import type { HttpRequest, HttpResponse } from 'charmkit';
import type { Account } from './account.js';
import { AzureFailure } from './failure.js';
import { parseObject, textOf } from './json.js';
import { askMetadata, readInstance } from './metadata.js';
import { sameName } from './names.js';
import { send, type Route } from './transport.js';

/** Options that make an SDK client do all its I/O through one function. */
export function sdkOptions(exchange: (request: HttpRequest) => Promise<HttpResponse>): {
  httpClient: HttpClient;
  retryOptions: { maxRetries: number };
} {
  const httpClient: HttpClient = {
    async sendRequest(request) {
      // Machine.request gives text, so the answer must not be compressed.
      request.headers.delete('accept-encoding');
      const { url, method } = request;
      const body = typeof request.body === 'string' ? request.body : undefined;
      const response = await exchange({ url, method, headers: request.headers.toJSON(), body });
      return {
        request,
        status: response.status,
        headers: createHttpHeaders(response.headers),
        bodyAsText: response.body,
      };
    },
  };
  return { httpClient, retryOptions: { maxRetries: 0 } };
}

async function passwordToken(route: Route, { credential, cloud, tenantId }: Account): Promise<string> {
  // The SDK wraps whatever goes wrong beneath it, and loses the cause.
  let cause: unknown;
  const options = sdkOptions(async (request) => {
    try {
      const response = await send(route, request);
      if (response.status < 400) return response;
      const reason = textOf(parseObject(response.body)?.error_description).split(/\.\s|\r|\n/)[0];
      throw new AzureFailure(
        'rejected',
        reason?.replace(/\.$/, '') || `the login was answered with ${response.status}`,
      );
    } catch (error) {
      cause = error;
      throw error;
    }
  });
  try {
    const login = new ClientSecretCredential(tenantId, credential.applicationId, credential.password, {
      ...options,
      authorityHost: cloud.authority,
      disableInstanceDiscovery: true,
    });
    return (await login.getToken(`${cloud.audience}/.default`)).token;
  } catch (error) {
    throw cause ?? new AzureFailure('unavailable', `the login failed (${(error as Error).message})`);
  }
}

/** The SDK's own ManagedIdentityCredential cannot be pointed at another metadata URL but through `process.env`. */
async function identityToken({ machine }: Route, { credential, cloud }: Account): Promise<string> {
  const [name = '', given] = credential.identityPath.split('/').slice(-2).reverse();
  const vm = await readInstance(machine);
  if ('problem' in vm) throw new AzureFailure('unavailable', vm.problem);
  const group = `/subscriptions/${credential.subscriptionId}/resourceGroups/${given || vm.resourceGroup}`;
  const id = `${group}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/${name}`;
  const { status, body } = await askMetadata(machine, 'identity/oauth2/token', {
    'api-version': '2018-02-01',
    resource: cloud.audience,
    msi_res_id: id,
  });
  const token = textOf(parseObject(body)?.access_token);
  if (token) return token;
  if (status !== 400)
    throw new AzureFailure('unavailable', `Azure's instance metadata gave no token (${status || body})`);
  // Juju attaches the identity to its controllers alone. `az` looks for a bare name in the VM's own resource group.
  const identity = !given || sameName(given, vm.resourceGroup) ? name : id;
  throw new AzureFailure('rejected', `this machine does not have the managed identity ${name}`, {
    remedy: `attach it with: az vm identity assign -g ${vm.resourceGroup} -n ${vm.name} --identities ${identity}`,
  });
}

export function fetchToken(route: Route, account: Account): Promise<string> {
  return account.credential.identityPath ? identityToken(route, account) : passwordToken(route, account);
}

/** The object id that a token was issued to. */
export function principalOf(token: string): string {
  return textOf(parseObject(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString())?.oid);
}
