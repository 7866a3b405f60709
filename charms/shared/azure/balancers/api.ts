import type { Arm } from '../arm.js';
import { AzureFailure, attempt } from '../failure.js';

/** The first version with `probeThreshold` is 2022-05-01, and the first with pools of addresses is 2020-05-01. */
const API_VERSION = '2022-07-01';

export interface Reference {
  id: string;
}

/** A resource of `Microsoft.Network`, or a part of one. */
export interface Resource<Properties> {
  id?: string;
  name?: string;
  location?: string;
  sku?: { name?: string };
  tags?: Record<string, string>;
  properties: Properties & { provisioningState?: string };
}

export const nameOf = (id: string): string => id.slice(id.lastIndexOf('/') + 1);

/** For messages: `NAME in resource group GROUP`. */
export const describe = (id: string): string => `${nameOf(id)} in resource group ${id.split('/')[4]}`;

const urlPath = (id: string): string => id.split('/').filter(Boolean).map(encodeURIComponent).join('/');

/** Network resources by their ids. A write waits for its end for as long as the hook allows. */
export class NetworkApi {
  constructor(private readonly arm: Arm) {}

  /** `path` is such as `loadBalancers/NAME`. */
  id(group: string, path: string): string {
    return `/subscriptions/${this.arm.subscriptionId}/resourceGroups/${group}/providers/Microsoft.Network/${path}`;
  }

  /** Undefined if Azure says that there is none. */
  async find<Properties>(id: string): Promise<Resource<Properties> | undefined> {
    const found = await attempt(() => this.arm.getById(`read ${describe(id)}`, urlPath(id), API_VERSION));
    if (!(found instanceof AzureFailure))
      return { ...found, properties: found.properties ?? {} } as Resource<Properties>;
    if (found.kind === 'missing') return undefined;
    throw found;
  }

  /** Like `find`, but an operation that an earlier hook began must have ended. */
  async findAtRest<Properties>(id: string): Promise<Resource<Properties> | undefined> {
    const found = await this.find<Properties>(id);
    if (!/^(Updating|Deleting)$/.test(found?.properties.provisioningState ?? '')) return found;
    throw new AzureFailure('unfinished', `Azure needs more time for ${nameOf(id)}`);
  }

  list<Properties>(collection: string): Promise<Resource<Properties>[]> {
    return this.arm.list(`list ${describe(collection)}`, urlPath(collection), API_VERSION);
  }

  async put<Properties>(id: string, resource: Resource<Properties>): Promise<void> {
    const { arm } = this;
    await arm.finish(`write ${describe(id)}`, () =>
      arm.resources.resources.beginCreateOrUpdateById(urlPath(id), API_VERSION, resource),
    );
  }

  /** Writes, and reads back what Azure made of it: the answer to a write lacks the addresses. */
  async putAndRead<Properties>(id: string, resource: Resource<Properties>): Promise<Resource<Properties>> {
    await this.put(id, resource);
    const written = await this.findAtRest<Properties>(id);
    if (written) return written;
    throw new AzureFailure('unfinished', `Azure needs more time for ${nameOf(id)}`);
  }

  async remove(id: string): Promise<void> {
    const { arm } = this;
    await arm.finish(`delete ${describe(id)}`, () => arm.resources.resources.beginDeleteById(urlPath(id), API_VERSION));
  }
}
