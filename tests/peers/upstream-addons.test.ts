// The add-ons against their projects' own manifests. Every difference is listed here, with its reason.
import { expect, test } from '@jest/globals';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { azureDiskObjects } from '../../charms/shared/kubernetes/addons/azure-disk.js';
import { metricsServerObjects } from '../../charms/shared/kubernetes/addons/metrics-server.js';
import type { KubeObject } from '../../charms/shared/kubernetes/api.js';
import { may } from '../../lib/local/azure/roles.js';
import { find, vmId } from '../../lib/local/azure/state.js';
import { Site } from '../charms/azure-integrator/site.js';
import { DISK_DRIVER, moduleFolder, objectsIn, upstreamDiskDriver } from '../support/upstream.js';

/** One line for each right of a role. */
function rightsOf({ apiGroups, resources, verbs, resourceNames = ['*'] }): string[] {
  return apiGroups.flatMap((group) =>
    resources.flatMap((resource) => verbs.map((verb) => `${verb} ${group}/${resource} ${resourceNames.join()}`)),
  );
}

/** One line for each leaf. The order of a list does not count, and its items go by their names. */
function linesOf(value, path: string): string[] {
  if (path.endsWith('.rules')) return value.flatMap(rightsOf).map((right) => `${path}: ${right}`);
  if (Array.isArray(value)) return value.flatMap((item) => linesOf(item, item.name ? `${path}[${item.name}]` : path));
  if (typeof value !== 'object' || Object.keys(value).length === 0) return [`${path}: ${JSON.stringify(value)}`];
  return Object.entries(value).flatMap(([key, each]) => linesOf(each, `${path}.${key}`));
}

const flat = (objects: KubeObject[]): string[] =>
  objects.flatMap((object) => linesOf(object, `${object.kind} ${object.metadata.name} `));

/** Each pattern must explain a line, so that the list cannot outlive a difference. `-` is upstream's, and `+` ours. */
function expectDifferences(upstream: KubeObject[], ours: KubeObject[], reasons: Record<string, RegExp>): void {
  const [theirs, mine] = [flat(upstream), flat(ours)];
  const differences = [
    ...theirs.filter((line) => !mine.includes(line)).map((line) => `- ${line}`),
    ...mine.filter((line) => !theirs.includes(line)).map((line) => `+ ${line}`),
  ];
  const patterns = Object.values(reasons);
  expect(differences.filter((line) => !patterns.some((pattern) => pattern.test(line)))).toEqual([]);
  expect(patterns.filter((pattern) => !differences.some((line) => pattern.test(line)))).toEqual([]);
}

const DISK_DIFFERENCES = {
  'snapshots need a controller and CRDs that are not installed': /^- .*(snapshotter|snapshot\.storage\.k8s\.io)/,
  'these annotations only name versions': /^- CSIDriver .*\.annotations\./,
  'that API was removed from Kubernetes long ago': /^- .*\/csinodeinfos /,
  'the config is in a Secret, and not in a file on each machine':
    /^- .*\[(azure-cred|AZURE_CREDENTIAL_FILE)\]|^\+ Secret azure-disk-cloud-config |^\+ .*"--cloud-config-secret-name=/,
  'it may read that Secret and no other':
    /^- .*: (get|list) \/secrets \*$|^\+ .*: get \/secrets azure-disk-cloud-config$/,
  "it trusts the machine's CAs": /^\+ .*\[(host-certs|SSL_CERT_FILE)\]/,
  'the controller runs on the control plane': /^. Deployment .*\.(nodeSelector|tolerations)\./,
  'a roll is judged, and goes on past a Node that is down':
    /^\+ .*\.(minReadySeconds|terminationMessagePolicy):|^\+ Deployment .*\.strategy\.|^. DaemonSet .*\.maxUnavailable:/,
  'it mounts the folder of every bus, since a kernel may have no SCSI':
    /^. DaemonSet .*"\/sys\/bus(\/scsi\/devices)?"$/,
  'the class is the default': /^\+ StorageClass .*is-default-class: "true"$/,
};

test.each([
  [29, 'v1.32.11', { 'a privileged container has every capability anyway': /^- DaemonSet .*\[azuredisk\]\.sec.*drop/ }],
  [34, 'v1.34.11', {}],
])("the disk driver for Kubernetes 1.%i is upstream's %s", async (minor, version, more) => {
  const example = objectsIn(await moduleFolder(DISK_DRIVER), ['deploy/example/storageclass-azuredisk-csi.yaml']);
  const disk = { minor, config: {}, proxy: { http: '', https: '', noProxy: '' }, application: 'plane', taints: [] };
  const ours = azureDiskObjects(disk, { replicas: 2, storageClass: 'default' });
  expectDifferences([...(await upstreamDiskDriver(version)), ...example], ours, { ...DISK_DIFFERENCES, ...more });
});

test("metrics-server is upstream's v0.8.0", async () => {
  const folder = join(await moduleFolder('sigs.k8s.io/metrics-server@v0.8.0'), 'manifests/base');
  const upstream = objectsIn(folder, ['apiservice.yaml', 'deployment.yaml', 'rbac.yaml', 'service.yaml']);
  expectDifferences(upstream, metricsServerObjects({ minor: 34, registry: 'registry.k8s.io', taints: [] }), {
    "upstream's kustomization adds the label and the image":
      /^\+ .*\.k8s-app: "metrics-server"$|^- .*:master"$|^\+ .*"registry\.k8s\.io\/metrics-server\/metrics-server:v0\.8\.0"$/,
    'its certificate stays in memory': /^- .*\[tmp-dir\]|^. .*"--cert-dir=/,
    'it may run on the control plane': /^\+ .*\.tolerations\./,
    'it is found ready sooner, and its failure is explained':
      /Probe\.\w+(Seconds|Threshold):|^\+ .*\.(terminationMessagePolicy|strategy\.type):/,
  });
});

test("a control-plane machine's identity has the rights that the disk driver documents, and a worker's has not", async () => {
  const page = readFileSync(join(await moduleFolder(DISK_DRIVER), 'docs', 'driver-parameters.md'), 'utf8');
  const needed = /<pre>\n([^#]*)#/.exec(page)[1].trim().split('\n');
  const { azure, model } = await Site.running({ managedIdentity: true });
  const [plane, worker] = ['control-plane/0', 'worker/0'].map((unit) => model.machine(unit).hostname());
  const lacking = (vm: string): string[] => {
    const { principalId } = find(azure, vmId(azure, vm)).identity;
    return needed.filter((action) => !may(azure, principalId, action, vmId(azure, worker)));
  };
  expect(lacking(plane)).toEqual([
    // For the snapshotter, which is not installed.
    'Microsoft.Compute/snapshots/write',
    'Microsoft.Compute/snapshots/delete',
    // Juju makes no scale sets.
    'Microsoft.Compute/virtualMachineScaleSets/virtualMachines/write',
    // It lists a group's resources and deployments. The driver has a client for neither.
    'Microsoft.Resources/subscriptions/resourceGroups/*/read',
  ]);
  expect(lacking(worker)).toContain('Microsoft.Compute/disks/write');
});
