// The Azure Disk CSI driver, and a StorageClass for it. The objects have upstream's names, so another owner's are found.
import { blocked, template, type Stop } from 'charmkit';
import type { KubeObject, ObjectRef } from '../api.js';
import type { Taint } from '../node-marks.js';
import { NODES } from '../nodes.js';
import { converge, isOurs } from './addon.js';
import { containerAccess, secretData, type CloudAccess, type ContainerAccess } from './cloud/access.js';
import { must, type Cluster } from './cluster.js';
import { diskRelease, type DiskRelease } from './images.js';
import { CSI_DRIVERS, MANIFEST, NAMESPACE, STORAGE_CLASSES } from './manifest.js';
import { isReady, someNames, type NodeBody } from './objects.js';
import { tolerationsFor } from './tolerations.js';

export const AZURE_DISK = 'azure-disk';

const DRIVER = { ...CSI_DRIVERS, name: 'disk.csi.azure.com' };
/**
 * Upstream's name is `azure-cloud-provider`. Up to 1.29, kube-controller-manager looks for a Secret of that name as it
 * starts, and would prefer the old settings in it to those that its turn has just written.
 * See `InitializeCloudFromSecret` in its Azure provider.
 */
const SECRET = 'azure-disk-cloud-config';
const CLASS = 'managed-csi';
const IS_DEFAULT = 'storageclass.kubernetes.io/is-default-class';
const IS_DEFAULT_BETA = 'storageclass.beta.kubernetes.io/is-default-class';
/** One leads, and one stands by. */
const MAX_CONTROLLERS = 2;

/** Whoever has one of these runs the driver, or is about to. */
export const AZURE_DISK_SIGNS: readonly ObjectRef[] = [
  DRIVER,
  { apiVersion: 'apps/v1', kind: 'Deployment', namespace: NAMESPACE, name: 'csi-azuredisk-controller' },
  { apiVersion: 'apps/v1', kind: 'DaemonSet', namespace: NAMESPACE, name: 'csi-azuredisk-node' },
];

export interface AzureDisk extends CloudAccess {
  minor: number;
  /** The control plane's Nodes have this as their label `juju-application`, and these taints. */
  application: string;
  taints: readonly Taint[];
}

/** What the cluster's own state decides. */
export interface DiskPlacement {
  replicas: number;
  /** `taken` when someone else has a class of that name. */
  storageClass: 'default' | 'ordinary' | 'taken';
}

interface Values extends DiskRelease, ContainerAccess {
  data: object;
  classAnnotations: object;
  replicas: number;
  application: string;
  tolerations: object[];
}

const access = template<DiskRelease>(import.meta.url, './templates/azure-disk-access.yaml.hbs', MANIFEST);
const driver = template<Values>(import.meta.url, './templates/azure-disk.yaml.hbs', MANIFEST);

export function azureDiskObjects(disk: AzureDisk, { replicas, storageClass }: DiskPlacement): KubeObject[] {
  const release = diskRelease(disk.minor);
  const objects = driver.parsed({
    ...release,
    ...containerAccess(disk, SECRET),
    data: secretData(disk, 'cloud-config'),
    classAnnotations: { [IS_DEFAULT]: String(storageClass === 'default') },
    replicas,
    application: disk.application,
    tolerations: tolerationsFor(disk.taints),
  }) as KubeObject[];
  const kept = objects.filter(({ kind }) => kind !== STORAGE_CLASSES.kind || storageClass !== 'taken');
  return [...(access.parsed(release) as KubeObject[]), ...kept];
}

/** Our class is the default only while no other is. */
function classRole(classes: readonly KubeObject[]): DiskPlacement['storageClass'] {
  const others = classes.filter((each) => !isOurs(each)).map(({ metadata }) => metadata);
  if (others.some(({ name }) => name === CLASS)) return 'taken';
  const hasDefault = others.some(({ annotations }) =>
    [IS_DEFAULT, IS_DEFAULT_BETA].some((key) => annotations?.[key] === 'true'),
  );
  return hasDefault ? 'ordinary' : 'default';
}

async function placementOf({ api }: Cluster, { application }: AzureDisk): Promise<DiskPlacement> {
  const labelSelector = `juju-application=${application}`;
  type Cordonable = NodeBody & { spec?: { unschedulable?: boolean } };
  const nodes = must(await api.list<Cordonable>(NODES, { labelSelector }), 'list the Nodes');
  const usable = nodes.filter((node) => isReady(node) && !node.spec?.unschedulable);
  const classes = must(await api.list(STORAGE_CLASSES), 'list each StorageClass');
  return { replicas: Math.max(1, Math.min(MAX_CONTROLLERS, usable.length)), storageClass: classRole(classes) };
}

export async function convergeAzureDisk(cluster: Cluster, disk: AzureDisk): Promise<Stop | undefined> {
  return converge(cluster, { name: AZURE_DISK, objects: azureDiskObjects(disk, await placementOf(cluster, disk)) });
}

/** Kubernetes hands the volumes of the former in-tree plugin to this driver too. */
async function volumesInUse({ api }: Cluster): Promise<KubeObject<unknown>[]> {
  const live = must(await api.get(DRIVER), `read CSIDriver ${DRIVER.name}`);
  if (!live || !isOurs(live)) return [];
  type Volume = { spec?: { csi?: { driver?: string }; azureDisk?: object } };
  const volumes = must(await api.list<Volume>({ apiVersion: 'v1', kind: 'PersistentVolume' }), 'list the volumes');
  return volumes.filter(({ spec }) => spec?.csi?.driver === DRIVER.name || spec?.azureDisk);
}

/**
 * Without the driver, no pod with a disk could start or stop. So it stays while there are any, and follows the cloud
 * config if there still is one. `remedy` says how to ask for the driver again.
 */
export async function removeAzureDisk(
  cluster: Cluster,
  disk: AzureDisk | undefined,
  remedy: string,
): Promise<Stop | undefined> {
  const volumes = await volumesInUse(cluster);
  if (volumes.length === 0) return converge(cluster, { name: AZURE_DISK, objects: [] });
  const stop = disk && (await convergeAzureDisk(cluster, disk));
  return stop ?? blocked(`the driver stays for PersistentVolume ${someNames(volumes)}; delete those, or ${remedy}`);
}
