import { digest, template } from 'charmkit';
import type { KubeObject } from '../../api.js';
import { azureImage } from '../images.js';
import { MANIFEST } from '../manifest.js';
import { isWorkload, type KubeWorkload } from '../objects.js';
import { containerAccess, secretData, type CloudAccess, type ContainerAccess } from './access.js';

/** What decides whether the controllers can start and work. */
export interface ControllerRelease extends CloudAccess {
  minor: number;
}

export interface CloudControllers extends ControllerRelease {
  clusterName: string;
  /** The control plane's Nodes have this as their label `juju-application`. */
  application: string;
  /** The Node of the unit that does the work. */
  node: string;
  replicas: number;
  /** A secret. With it in a release's id, someone who may only read pods cannot test guesses at a password. */
  salt: string;
}

/** The names and the host port that one cloud-controller-manager has to itself. */
export interface Placement {
  name: string;
  secret: string;
  port: number;
}

export const ADDON = 'cloud-controllers';
export const USUAL: Placement = { name: 'cloud-controller-manager', secret: 'azure-cloud-config', port: 10267 };
/** The annotation of a pod that names its release. */
export const RELEASE_ID = 'charmkit/release';

type PodValues = ContainerAccess & { image: string };

const controllerManager = template<
  PodValues & Placement & Record<'application' | 'clusterNameFlag', string> & { data: object; replicas: number }
>(import.meta.url, '../templates/cloud-controller-manager.yaml.hbs', MANIFEST);
const nodeManager = template<PodValues & { useInstanceMetadata: boolean }>(
  import.meta.url,
  '../templates/cloud-node-manager.yaml.hbs',
  MANIFEST,
);

function podValues(program: string, release: ControllerRelease, secret: string): PodValues {
  return { image: azureImage(program, release.minor), ...containerAccess(release, secret) };
}

interface ControllerManager {
  access: KubeObject[];
  secret: KubeObject;
  deployment: KubeWorkload;
}

function rendered(cloud: CloudControllers, placement: Placement): ControllerManager {
  const objects = controllerManager.parsed({
    ...placement,
    ...podValues('cloud-controller-manager', cloud, placement.secret),
    data: secretData(cloud, 'azure.json'),
    clusterNameFlag: `--cluster-name=${cloud.clusterName}`,
    application: cloud.application,
    replicas: cloud.replicas,
  }) as KubeObject[];
  return {
    access: objects.filter((object) => object.kind !== 'Secret' && !isWorkload(object)),
    secret: objects.find(({ kind }) => kind === 'Secret')!,
    deployment: objects.flatMap((object) => (isWorkload(object) ? [object] : []))[0]!,
  };
}

/** The same wherever and however often the release runs. */
export function releaseId(cloud: CloudControllers): string {
  const { secret, deployment } = rendered(cloud, USUAL);
  return digest([cloud.salt, secret.data, deployment.spec.template]);
}

export function controllerManagerAt(cloud: CloudControllers, placement: Placement): ControllerManager {
  const objects = rendered(cloud, placement);
  objects.deployment.spec.template.metadata.annotations = { [RELEASE_ID]: releaseId(cloud) };
  return objects;
}

/** The whole add-on. cloud-node-manager reads the usual Secret, wherever cloud-controller-manager runs. */
export function objectsOf(cloud: CloudControllers, placement: Placement): KubeObject[] {
  const { access, secret, deployment } = controllerManagerAt(cloud, placement);
  const nodeObjects = nodeManager.parsed({
    ...podValues('cloud-node-manager', cloud, USUAL.secret),
    useInstanceMetadata: cloud.config.useInstanceMetadata !== false,
  }) as KubeObject[];
  const secrets = placement === USUAL ? [secret] : [rendered(cloud, USUAL).secret, secret];
  return [...access, ...secrets, deployment as KubeObject<object> as KubeObject, ...nodeObjects];
}
