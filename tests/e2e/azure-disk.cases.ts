// For a cluster on 1.34 that is related to Azure. The API server is real; the driver's programs are placeholders.
import { expect } from '@jest/globals';
import { upstreamDiskDriver } from '../support/upstream.js';
import { Cluster, CONTROL_PLANE } from './support/cluster.js';
import { eventually, type TestController } from './support/controller.js';

const DRIVER = 'disk.csi.azure.com';

export function azureDiskCases(local: TestController): void {
  const cluster = new Cluster(local);
  const system = (what: string) => cluster.get(`--namespace kube-system ${what}`);

  local.test("the API server takes the disk driver's objects, and hands a new claim to the driver", async () => {
    await local.juju('config', CONTROL_PLANE, 'azure-disk=true');
    await cluster.settle();
    const pods = (await system('pods --selector charmkit/addon=azure-disk')).items;
    expect(pods.map(({ status }) => status.phase)).toEqual(
      Array((await cluster.readyNodes()).length + 1).fill('Running'),
    );

    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    await cluster.apply({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data' }, spec });
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    const containers = [{ name: 'user', image: 'unused' }];
    await cluster.apply({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'user' }, spec: { volumes, containers } });
    const provisioner = async () =>
      (await cluster.get('pvc data')).metadata.annotations['volume.kubernetes.io/storage-provisioner'];
    expect(await eventually('the claim to be handed over', provisioner)).toBe(DRIVER);
    await cluster.kubectl('delete pod/user pvc/data --wait=false');

    const asNode = '--as system:serviceaccount:kube-system:csi-azuredisk-node-sa --namespace kube-system';
    const mayRead = (secret: string) => cluster.kubectl(`auth can-i get secret/${secret} ${asNode} || true`);
    expect([await mayRead('azure-disk-cloud-config'), await mayRead('azure-cloud-config')]).toEqual(['yes', 'no']);
  });

  local.test("azure-cloud-provider's driver can be applied over ours, and keeps nothing of ours", async () => {
    // That charm applies this release, with this label.
    const items = (await upstreamDiskDriver('v1.31.2')).map((object) => ({
      ...object,
      metadata: { ...object.metadata, labels: { 'juju.io/manifest': 'disk-driver-azure' } },
    }));
    const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
    await cluster.kubectl(`apply --server-side --force-conflicts --field-manager=theirs -f - <<'END'\n${list}\nEND`);
    await local.juju('config', CONTROL_PLANE, 'azure-disk=false');
    await cluster.settle();

    for (const workload of ['deployment/csi-azuredisk-controller', 'daemonset/csi-azuredisk-node']) {
      const { spec } = await system(workload);
      expect(JSON.stringify(spec)).toContain('azuredisk-csi:v1.31.2');
      expect(JSON.stringify(spec)).not.toMatch(/29607|host-certs|charmkit|azure-disk-cloud-config/);
    }
    expect((await system('secrets --selector charmkit/addon=azure-disk')).items).toEqual([]);
  });
}
