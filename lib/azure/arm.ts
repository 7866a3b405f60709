// This module loads the Azure SDK: import it with `await import(…)`.
import { AuthorizationManagementClient } from '@azure/arm-authorization';
import { ResourceManagementClient } from '@azure/arm-resources';
import type { GenericResource } from '@azure/arm-resources';
import { isRestError } from '@azure/core-rest-pipeline';
import type { Account } from './account.js';
import { AzureFailure } from './failure.js';
import type { FailureKind } from './failure.js';
import { fetchToken, principalOf, sdkOptions } from './token.js';
import { pause, send } from './transport.js';
import type { Route } from './transport.js';

/** Old enough for the sovereign clouds and Azure Stack, which the SDK's network and compute clients are not. */
const API_VERSIONS = { 'Microsoft.Network': '2018-11-01', 'Microsoft.Compute': '2020-06-01' };
const KINDS: Record<number, FailureKind> = { 401: 'rejected', 403: 'forbidden', 404: 'missing', 409: 'unavailable' };
const POLL_SECONDS = 2;

export type ResourceType = `${keyof typeof API_VERSIONS}/${string}`;

export interface ResourceName {
  group: string;
  type: ResourceType;
  name: string;
}

interface Poller {
  isDone(): boolean;
  poll(): Promise<unknown>;
}

/** A logged-in session with Azure Resource Manager. What goes wrong in Azure is thrown as an `AzureFailure`. */
export class Arm {
  readonly resources: ResourceManagementClient;
  readonly authorization: AuthorizationManagementClient;
  readonly subscriptionId: string;

  static async login(route: Route, account: Account): Promise<Arm> {
    return new Arm(route, account, await fetchToken(route, account));
  }

  private constructor(
    readonly route: Route,
    account: Account,
    private token: string,
  ) {
    const { endpoint } = account.cloud;
    const signed = sdkOptions(async (request) => {
      const sendSigned = (): ReturnType<typeof send> =>
        send(route, { ...request, headers: { ...request.headers, authorization: `Bearer ${this.token}` } });
      const response = await sendSigned();
      if (response.status !== 401) return response;
      this.token = await fetchToken(route, account);
      return sendSigned();
    });
    const credential = { getToken: async () => ({ token: this.token, expiresOnTimestamp: Infinity }) };
    const options = { ...signed, endpoint, $host: endpoint };
    this.subscriptionId = account.credential.subscriptionId;
    this.resources = new ResourceManagementClient(credential, this.subscriptionId, options);
    this.authorization = new AuthorizationManagementClient(credential, this.subscriptionId, options);
  }

  /** The object id of whoever is logged in. */
  get principal(): string {
    return principalOf(this.token);
  }

  /** As the SDK wants a scope: escaped, with no leading slash. */
  scope(group?: string): string {
    return `subscriptions/${this.subscriptionId}${group ? `/resourceGroups/${encodeURIComponent(group)}` : ''}`;
  }

  address({ group, type, name }: ResourceName): [id: string, apiVersion: string] {
    const provider = type.split('/')[0] as keyof typeof API_VERSIONS;
    return [`${this.scope(group)}/providers/${type}/${encodeURIComponent(name)}`, API_VERSIONS[provider]];
  }

  /** Runs an SDK call. `what` completes "to …" in a message. */
  async call<T>(what: string, work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (!isRestError(error)) throw error;
      const { statusCode = 0, code } = error;
      const kind = code === 'PARSE_ERROR' ? 'unavailable' : (KINDS[statusCode] ?? 'invalid');
      throw new AzureFailure(kind, `Azure refused to ${what} (${[statusCode, code].join(' ').trim()})`, { code });
    }
  }

  all<T>(what: string, pages: AsyncIterable<T>): Promise<T[]> {
    return this.call(what, async () => {
      const items: T[] = [];
      for await (const item of pages) items.push(item);
      return items;
    });
  }

  /** Follows a long-running operation for as long as the hook allows. */
  async finish(what: string, begin: () => Promise<Poller>): Promise<void> {
    const poller = await this.call(what, begin);
    for (let polls = 0; !poller.isDone(); polls++) {
      if (polls > 0 && !(await pause(this.route, POLL_SECONDS))) {
        throw new AzureFailure('unfinished', `Azure needs more time to ${what}`);
      }
      await this.call(what, () => poller.poll()).catch((error: unknown) => {
        // The SDK reports a failed operation as a plain Error.
        const failed = /^(The long-running operation has failed|Operation was canceled)/.test((error as Error).message);
        throw failed ? new AzureFailure('invalid', `Azure could not ${what}: ${(error as Error).message}`) : error;
      });
    }
  }

  /** A proxy's own page must not pass for a resource with nothing in it. */
  private async read<T extends { id?: string }>(what: string, work: () => Promise<T>): Promise<T> {
    const resource = await this.call(what, work);
    if (resource.id) return resource;
    throw new AzureFailure('unavailable', `the answer to a request to ${what} made no sense`);
  }

  get(resource: ResourceName): Promise<GenericResource> {
    const what = `read ${resource.name} in resource group ${resource.group}`;
    return this.read(what, () => this.resources.resources.getById(...this.address(resource)));
  }

  async names(group: string, type: ResourceType): Promise<string[]> {
    const pages = this.resources.resources.listByResourceGroup(group, { filter: `resourceType eq '${type}'` });
    return (await this.all(`list resource group ${group}`, pages)).flatMap(({ name }) => name ?? []);
  }

  async groupNames(): Promise<string[]> {
    return (await this.all('list resource groups', this.resources.resourceGroups.list())).flatMap(
      ({ name }) => name ?? [],
    );
  }

  async locationOf(group: string): Promise<string> {
    return (await this.read(`read resource group ${group}`, () => this.resources.resourceGroups.get(group))).location;
  }
}
