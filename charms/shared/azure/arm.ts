// This module loads the Azure SDK: import it with `await import(…)`.
import {
  AuthorizationManagementClient,
  createPipelineRequest,
  isRestError,
  ResourceManagementClient,
} from '#azure-sdk';
import type { GenericResource } from '#azure-sdk';
import type { Account } from './account.js';
import { AzureFailure, type FailureKind } from './failure.js';
import { isObject, parseObject, textOf } from './json.js';
import { fetchToken, principalOf, sdkOptions } from './token.js';
import { pause, send, type Route } from './transport.js';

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

function refusal(what: string, status: number, code: string | undefined): AzureFailure {
  const kind = code === 'PARSE_ERROR' ? 'unavailable' : (KINDS[status] ?? 'invalid');
  return new AzureFailure(kind, `Azure refused to ${what} (${[status, code].join(' ').trim()})`, { code });
}

function unreadable(what: string): AzureFailure {
  return new AzureFailure('unavailable', `the answer to a request to ${what} made no sense`);
}

/** A logged-in session with Azure Resource Manager. What goes wrong in Azure is thrown as an `AzureFailure`. */
export class Arm {
  readonly resources: ResourceManagementClient;
  readonly authorization: AuthorizationManagementClient;
  readonly subscriptionId: string;
  private readonly endpoint: string;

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
    this.endpoint = endpoint;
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
      if (error instanceof URIError) throw new AzureFailure('invalid', `cannot ${what}: a name is not valid Unicode`);
      if (!isRestError(error)) throw error;
      throw refusal(what, error.statusCode ?? 0, error.code);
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

  /** Requires an id, so that a proxy's error page is not mistaken for an empty resource. */
  private async read<T extends { id?: string }>(what: string, work: () => Promise<T>): Promise<T> {
    const resource = await this.call(what, work);
    if (resource.id) return resource;
    throw unreadable(what);
  }

  get(resource: ResourceName): Promise<GenericResource> {
    const what = `read ${resource.name} in resource group ${resource.group}`;
    return this.getById(what, ...this.address(resource));
  }

  getById(what: string, id: string, apiVersion: string): Promise<GenericResource> {
    return this.read(what, () => this.resources.resources.getById(id, apiVersion));
  }

  /** A provider's own listing. The SDK's general one leaves out the resources' properties. */
  async list<T>(what: string, collection: string, apiVersion: string): Promise<T[]> {
    const items: T[] = [];
    let url = `${this.endpoint}/${collection}?api-version=${apiVersion}`;
    while (url !== '') {
      const { status, bodyAsText } = await this.resources.sendRequest(createPipelineRequest({ url }));
      const { value, nextLink, error } = parseObject(bodyAsText ?? '') ?? {};
      if (status >= 400) throw refusal(what, status, isObject(error) ? textOf(error.code) : undefined);
      url = textOf(nextLink);
      // The next request carries the token, so its URL must be ARM's own.
      const staysInArm = url === '' || (URL.canParse(url) && new URL(url).origin === new URL(this.endpoint).origin);
      if (!Array.isArray(value) || !staysInArm) throw unreadable(what);
      items.push(...(value as T[]));
    }
    return items;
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
