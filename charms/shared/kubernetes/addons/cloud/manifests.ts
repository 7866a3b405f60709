import { digest, template } from 'charmkit';
import type { KubeObject } from '../../api.js';
import { azureImage } from '../images.js';
import { MANIFEST } from '../manifest.js';
import { isWorkload, type KubeWorkload } from '../objects.js';

/** What decides whether the controllers can start and work. */
export interface ControllerRelease {
  minor: number;
  /** The content of `cloud-config.conf`. */
  config: Readonly<Record<string, unknown>>;
  /** Juju's settings; each may be empty. */
  proxy: { http: string; https: string; noProxy: string };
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

/** Where the pods have the machine's `/etc/ssl/certs`. */
const HOST_CERTIFICATES = '/etc/kubernetes/host-certs';
/** The API server and the instance metadata are never behind the proxy. The kubelet fills in the variables. */
const NO_PROXY = '$(JUJU_NO_PROXY),$(KUBERNETES_SERVICE_HOST),169.254.169.254';

interface PodValues {
  image: string;
  env: object[];
  certificates: string;
}

const controllerManager = template<
  PodValues & Placement & Record<'application' | 'clusterNameFlag', string> & { data: object; replicas: number }
>(import.meta.url, '../templates/cloud-controller-manager.yaml.hbs', MANIFEST);
const nodeManager = template<PodValues & { useInstanceMetadata: boolean }>(
  import.meta.url,
  '../templates/cloud-node-manager.yaml.hbs',
  MANIFEST,
);

export const base64 = (text: string): string => Buffer.from(text).toString('base64');

/** These go through the Secret, since a proxy's URL may hold a password. */
function proxyVariables({ proxy: { http, https, noProxy } }: ControllerRelease): Record<string, string> {
  if (!http && !https) return {};
  const exempt = noProxy.split(/[\s,]+/).filter(Boolean);
  return { HTTP_PROXY: http, HTTPS_PROXY: https, JUJU_NO_PROXY: ['localhost', ...exempt].join(',') };
}

function podValues(program: string, release: ControllerRelease, secret: string): PodValues {
  const fromSecret = Object.keys(proxyVariables(release)).map((name) => ({
    name,
    valueFrom: { secretKeyRef: { name: secret, key: name } },
  }));
  const env = [
    { name: 'SSL_CERT_FILE', value: `${HOST_CERTIFICATES}/ca-certificates.crt` },
    ...(fromSecret.length > 0 ? [...fromSecret, { name: 'NO_PROXY', value: NO_PROXY }] : []),
  ];
  return { image: azureImage(program, release.minor), env, certificates: HOST_CERTIFICATES };
}

interface ControllerManager {
  access: KubeObject[];
  secret: KubeObject;
  deployment: KubeWorkload;
}

function rendered(cloud: CloudControllers, placement: Placement): ControllerManager {
  // Unlike the in-tree provider, this one takes every VM for part of a scale set unless told otherwise.
  const files = { 'azure.json': JSON.stringify({ vmType: 'standard', ...cloud.config }, null, 2) };
  const texts = Object.entries({ ...files, ...proxyVariables(cloud) });
  const objects = controllerManager.parsed({
    ...placement,
    ...podValues('cloud-controller-manager', cloud, placement.secret),
    data: Object.fromEntries(texts.map(([key, text]) => [key, base64(text)])),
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
