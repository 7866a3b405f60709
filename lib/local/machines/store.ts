import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { type BinaryCache, kubernetesEntry } from './cache.js';
import { BRIDGE_ADDRESS } from './network.js';

/**
 * Machines have no route out, so their `snap` asks here for a version that the cache lacks. `GET /1.34` answers once
 * the fetch has ended, with the reason if it failed.
 */
export function createStore(cache: BinaryCache): Server {
  const fetch = async (minor: string): Promise<string> => cache.ensure(kubernetesEntry(minor));
  return createServer((request, response) => {
    fetch((request.url ?? '').slice(1)).then(
      () => response.end(),
      (error: Error) => response.end(error.message),
    );
  });
}

export async function listenOnBridge(store: Server): Promise<string> {
  await once(store.listen(0, BRIDGE_ADDRESS), 'listening');
  return `http://${BRIDGE_ADDRESS}:${(store.address() as AddressInfo).port}`;
}
