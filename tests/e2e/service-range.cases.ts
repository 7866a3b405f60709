import { expect } from '@jest/globals';
import { Cluster, CONTROL_PLANE } from './support/cluster.js';
import type { TestController } from './support/controller.js';

export const serviceAt = (name: string, clusterIP?: string) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name },
  spec: { clusterIP, selector: { app: name }, ports: [{ port: 80 }] },
});

export async function addressesOf(cluster: Cluster): Promise<Record<string, string>> {
  const { items } = await cluster.get('services --all-namespaces');
  return Object.fromEntries(items.map(({ metadata, spec }) => [metadata.name, spec.clusterIP]));
}

/** For a settled cluster of any version that has the default range. It is left with 10.152.182.0/23. */
export function widenServiceRange(local: TestController): void {
  const cluster = new Cluster(local);

  local.test('a Service gets an address from a widened range, and the others keep theirs', async () => {
    const before = await addressesOf(cluster);
    const newcomer = serviceAt('newcomer', '10.152.182.50');
    await expect(cluster.apply(newcomer)).rejects.toThrow('failed to allocate IP 10.152.182.50');

    await local.juju('config', CONTROL_PLANE, 'service-cidr=10.152.182.0/23');
    await cluster.settle();
    await cluster.apply(newcomer);
    expect(await addressesOf(cluster)).toEqual({ ...before, newcomer: '10.152.182.50' });
    for (const how of ['--server=https://10.152.183.1', '--tls-server-name=10.152.182.1']) {
      expect(await cluster.kubectl(`${how} get --raw /readyz`)).toBe('ok');
    }
  });
}
