// The `azure-integration` interface: unit databags in both directions, every value JSON text.
// Keys that start with `charmkit-azure` are ours. The integrator writes them only where every client has sent one.
import { createHash } from 'node:crypto';
import type { Instance, Login, Network } from '../azure/index.js';
import { isObject, parseObject } from '../azure/json.js';

type Bag = Readonly<Record<string, string>>;

export const AZURE_INTERFACE = 'azure-integration';
const PROTOCOL_KEY = 'charmkit-azure';
const PROTOCOL_VERSION = 1;

export const FEATURES = [
  'instance-inspection',
  'network-management',
  'security-management',
  'loadbalancer-management',
  'block-storage-management',
  'object-storage-management',
  'object-storage-access',
  // The Python clients send `dns` and the Python integrator reads `dns-management`, so they never got that role.
  'dns',
  'dns-management',
] as const;
export type Feature = (typeof FEATURES)[number];

const WORKER_FEATURES: Feature[] = ['instance-inspection', 'object-storage-management', 'dns'];
const CONTROL_PLANE_FEATURES: Feature[] = [
  ...WORKER_FEATURES,
  'network-management',
  'security-management',
  'loadbalancer-management',
  'block-storage-management',
];

/** As Python writes it. A different spelling of the same value would count as a change, and restart Python clients. */
function toWire(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(toWire).join(', ')}]`;
  if (isObject(value)) {
    const keys = Object.keys(value).sort();
    return `{${keys.map((key) => `${toWire(key)}: ${toWire(value[key])}`).join(', ')}}`;
  }
  const escape = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value).replace(/[\u007f-\uffff]/g, escape);
}

function toBag(values: Record<string, unknown>): Record<string, string> {
  return Object.fromEntries(Object.entries(values).map(([key, value]) => [key, toWire(value)]));
}

/** Bare text stays as it is, even when it looks like a number: `ops` clients do not quote their token. */
function readText(raw = 'null'): string {
  if (raw === 'null') return '';
  try {
    return raw.startsWith('"') ? (JSON.parse(raw) as string) : raw;
  } catch {
    return raw;
  }
}

function readMap(raw = ''): Record<string, string> {
  const entries = Object.entries(parseObject(raw) ?? {}).filter(([, value]) => typeof value !== 'object');
  return Object.fromEntries(entries.map(([key, value]) => [key, String(value)]));
}

export interface AzureRequest {
  charm: string;
  vmId: string;
  vmName: string;
  resourceGroup: string;
  features: Feature[];
  tags: Record<string, string>;
  /** Opaque; the integrator echoes it when the request has been served. */
  token: string;
  /** The client understands our own keys. */
  extended: boolean;
}

/** The whole databag of a Kubernetes unit. Its token changes exactly when the request does. */
export function kubernetesRequest(
  role: 'control-plane' | 'worker',
  vm: Instance,
  cluster: { tag: string; modelUuid: string },
): Record<string, string> {
  const features = role === 'worker' ? WORKER_FEATURES : CONTROL_PLANE_FEATURES;
  const request = {
    charm: `kubernetes-${role}`,
    'vm-id': vm.vmId,
    'vm-name': vm.name,
    'vm-location': vm.location,
    'res-group': vm.resourceGroup,
    'subscription-id': vm.subscriptionId,
    'model-uuid': cluster.modelUuid,
    'instance-tags': {
      'k8s-io-cluster-name': cluster.tag,
      ...(role !== 'worker' && { 'k8s-io-role-master': 'master' }),
    },
    ...Object.fromEntries(features.map((feature) => [`enable-${feature}`, true])),
  };
  const requested = createHash('sha256').update(toWire(request)).digest('hex');
  return toBag({ ...request, requested, [PROTOCOL_KEY]: PROTOCOL_VERSION });
}

/** Undefined until the client has sent all that is required. */
export function decodeRequest(bag: Bag): AzureRequest | undefined {
  const required = {
    charm: readText(bag.charm),
    vmId: readText(bag['vm-id']),
    vmName: readText(bag['vm-name']),
    resourceGroup: readText(bag['res-group']),
    token: readText(bag.requested),
  };
  if (Object.values(required).includes('')) return undefined;
  return {
    ...required,
    features: FEATURES.filter((feature) => bag[`enable-${feature}`] === 'true'),
    tags: readMap(bag['instance-tags']),
    extended: Number(bag[PROTOCOL_KEY]) >= PROTOCOL_VERSION,
  };
}

/** What only our own clients are told. */
export interface Extension {
  /** The Juju secret whose `password` replaces `aad-client-secret`. Empty under managed identity. */
  passwordSecret: string;
  /** The subnet's address ranges; empty when it was not looked up. */
  subnetPrefixes: string[];
}

export interface AzureResponse {
  /** For each VM id, the last token that was served. */
  completed: Record<string, string>;
  network: Network;
  login: Login;
  extension?: Extension;
}

export function encodeResponse({ completed, network, login, extension }: AzureResponse): Record<string, string> {
  return toBag({
    completed,
    'resource-group-location': network.location,
    'vnet-name': network.vnetName,
    'vnet-resource-group': network.vnetResourceGroup,
    'subnet-name': network.subnetName,
    'security-group-name': network.securityGroupName,
    'security-group-resource-group': network.securityGroupResourceGroup,
    'use-managed-identity': login.useManagedIdentity,
    'aad-client': login.clientId,
    'aad-client-secret': extension ? '' : login.clientSecret,
    'tenant-id': login.tenantId,
    ...(extension && {
      [PROTOCOL_KEY]: PROTOCOL_VERSION,
      [`${PROTOCOL_KEY}-cloud`]: login.cloud,
      [`${PROTOCOL_KEY}-endpoint`]: login.endpoint,
      [`${PROTOCOL_KEY}-secret`]: extension.passwordSecret,
      [`${PROTOCOL_KEY}-prefixes`]: extension.subnetPrefixes.join(','),
    }),
  });
}

/** Undefined until the integrator has sent the network. Integrators from before 2021 send no login. */
export function decodeResponse(bag: Bag): AzureResponse | undefined {
  const required = {
    location: readText(bag['resource-group-location']),
    vnetName: readText(bag['vnet-name']),
    vnetResourceGroup: readText(bag['vnet-resource-group']),
    subnetName: readText(bag['subnet-name']),
    securityGroupName: readText(bag['security-group-name']),
  };
  if (Object.values(required).includes('')) return undefined;
  const extension = {
    passwordSecret: readText(bag[`${PROTOCOL_KEY}-secret`]),
    subnetPrefixes: readText(bag[`${PROTOCOL_KEY}-prefixes`]).split(',').filter(Boolean),
  };
  return {
    completed: readMap(bag.completed),
    network: { ...required, securityGroupResourceGroup: readText(bag['security-group-resource-group']) },
    login: {
      cloud: readText(bag[`${PROTOCOL_KEY}-cloud`]),
      endpoint: readText(bag[`${PROTOCOL_KEY}-endpoint`]),
      useManagedIdentity: bag['use-managed-identity'] !== 'false',
      tenantId: readText(bag['tenant-id']),
      clientId: readText(bag['aad-client']),
      clientSecret: readText(bag['aad-client-secret']),
    },
    ...(PROTOCOL_KEY in bag && { extension }),
  };
}

export type AzureAnswer =
  | { waiting: string }
  | {
      network: Network;
      login: Login;
      /** Empty when the integrator did not say. An internal Service with an address outside them was left behind. */
      subnetPrefixes: string[];
      /**
       * False until the VM has the identity and roles of this very request. Wait for it before first use; a unit that
       * already runs on Azure, as after a take-over, need not.
       */
      served: boolean;
    };

/**
 * What the integrator's units tell the unit that sent `request`. `peekSecret` gives a secret's newest content, or
 * undefined when it cannot be read.
 */
export async function readAzure(
  request: Bag,
  integratorBags: readonly Bag[],
  peekSecret: (uri: string) => Promise<Bag | undefined>,
): Promise<AzureAnswer> {
  const own = decodeRequest(request);
  const responses = integratorBags.flatMap((bag) => decodeResponse(bag) ?? []);
  const served = responses.find(({ completed }) => own !== undefined && completed[own.vmId] === own.token);
  const response = served ?? responses[0];
  if (!response) return { waiting: 'azure-integrator to send the network settings' };
  const { network, login, extension } = response;
  const uri = extension?.passwordSecret;
  const clientSecret = uri ? ((await peekSecret(uri))?.password ?? '') : login.clientSecret;
  if (!login.useManagedIdentity && clientSecret === '') return { waiting: 'azure-integrator to share its password' };
  const subnetPrefixes = extension?.subnetPrefixes ?? [];
  return { network, login: { ...login, clientSecret }, subnetPrefixes, served: served !== undefined };
}
