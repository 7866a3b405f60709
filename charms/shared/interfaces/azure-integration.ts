// The `azure-integration` interface: unit databags in both directions, every value JSON text. Keys that start with
// `x-charmkit` are ours. The integrator writes them only where every client has sent one.
// https://github.com/charmed-kubernetes/interface-azure-integration/tree/4a9ddaf
import { hash } from 'node:crypto';
import { defineInterface, digest, field, schema } from 'charmkit';
import type { Bag, Publication, Relation, Secrets } from 'charmkit';
import type { Instance, Login, Network } from '../azure/index.js';
import { isObject } from '../azure/json.js';

const PROTOCOL_VERSION = 1;

const FEATURES = [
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

const FEATURE_KEYS = FEATURES.map((feature) => ({ feature, key: `enable-${feature}` as const }));

const WORKER_FEATURES: Feature[] = ['instance-inspection', 'object-storage-management', 'dns'];
const CONTROL_PLANE_FEATURES: Feature[] = [
  ...WORKER_FEATURES,
  'network-management',
  'security-management',
  'loadbalancer-management',
  'block-storage-management',
];

/**
 * Spells JSON exactly as Python does. Another spelling of the same value would count as a change, and restart Python
 * clients.
 */
function encode(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(encode).join(', ')}]`;
  if (isObject(value)) {
    const keys = Object.keys(value).sort();
    return `{${keys.map((key) => `${encode(key)}: ${encode(value[key])}`).join(', ')}}`;
  }
  const escape = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value).replace(/[\u007f-\uffff]/g, escape);
}

const json = { encode, decode: (raw: string): unknown => JSON.parse(raw) };
/** Bare text stays as it is, even when it looks like a number: `ops` clients do not quote their token. */
const lenient = {
  encode,
  decode: (raw: string): unknown => (raw === 'null' ? '' : raw[0] === '"' ? JSON.parse(raw) : raw),
};

/**
 * Python passes on whatever JSON it was given, and uses its truth value. Here the string "false" counts as false too.
 */
function decodeFlag(raw: string): boolean {
  const value: unknown = JSON.parse(raw);
  return typeof value === 'string' ? !/^\s*(false)?\s*$/i.test(value) : Boolean(value);
}

/** Python's dictionaries can hold None, for a tag or a token that is not known yet, and numbers. */
function decodeMap(raw: string): unknown {
  const value: unknown = JSON.parse(raw) ?? {};
  if (!isObject(value)) return value;
  const known = Object.entries(value).filter(([, each]) => each !== null);
  return Object.fromEntries(known.map(([key, each]) => [key, typeof each === 'object' ? each : String(each)]));
}

const text = field.custom<string>(schema.string(), lenient);
const flag = field.custom<boolean>(schema.boolean(), { encode, decode: decodeFlag });
const map = field.custom<Record<string, string>>(schema.record(schema.string()), { encode, decode: decodeMap });
const integer = field.custom<number>(schema.integer(), json);

function perFeature<T>(features: readonly Feature[], value: T): Record<`enable-${Feature}`, T> {
  return Object.fromEntries(features.map((feature) => [`enable-${feature}`, value])) as Record<`enable-${Feature}`, T>;
}

export const azureIntegration = defineInterface({
  name: 'azure-integration',
  requirer: {
    unit: {
      charm: text,
      'vm-id': text,
      'vm-name': text,
      'vm-location': text,
      'res-group': text,
      'subscription-id': text,
      'model-uuid': text,
      'instance-tags': map,
      ...perFeature(FEATURES, flag),
      requested: text,
      'x-charmkit': integer,
      'x-charmkit-polls': flag,
    },
  },
  provider: {
    unit: {
      completed: map,
      'resource-group-location': text,
      'vnet-name': text,
      'vnet-resource-group': text,
      'subnet-name': text,
      'security-group-name': text,
      'security-group-resource-group': text,
      'use-managed-identity': flag,
      'aad-client': text,
      'aad-client-secret': field.custom<string>(schema.string(), { ...lenient, secret: true }),
      'tenant-id': text,
      'x-charmkit': integer,
      'x-charmkit-cloud': text,
      'x-charmkit-endpoint': text,
      'x-charmkit-login-secret': text,
      'x-charmkit-serial': integer,
      'x-charmkit-served-secret': text,
      'x-charmkit-subnet-prefixes': field.custom<string[]>(schema.array(schema.string()), json),
    },
  },
});

type Requirer = typeof azureIntegration.requirer;
type Provider = typeof azureIntegration.provider;
export type RequestBag = Bag<Requirer, 'unit'>;
export type ResponseBag = Bag<Provider, 'unit'>;

export interface AzureRequest {
  charm: string;
  /** Empty when the client does not say, as the reactive ones do not. */
  subscriptionId: string;
  vmId: string;
  vmName: string;
  resourceGroup: string;
  features: Feature[];
  tags: Record<string, string>;
  /** Opaque; the integrator echoes it when the request has been served. */
  token: string;
  /** The client understands our own keys. */
  extended: boolean;
  /** It takes a grant of `x-charmkit-served-secret` in place of an entry in `completed`. */
  polls: boolean;
  modelUuid?: string;
}

/** Undefined until the client has sent all that is required. */
export function decodeRequest(bag: RequestBag): AzureRequest | undefined {
  const { charm, 'vm-id': vmId, 'vm-name': vmName, 'res-group': resourceGroup, requested: token } = bag;
  if (!charm || !vmId || !vmName || !resourceGroup || !token) return undefined;
  const features = FEATURE_KEYS.filter(({ key }) => bag[key]).map(({ feature }) => feature);
  const extended = (bag['x-charmkit'] ?? 0) >= PROTOCOL_VERSION;
  const { 'subscription-id': subscriptionId = '', 'instance-tags': tags = {} } = bag;
  const { 'x-charmkit-polls': polls = false, 'model-uuid': modelUuid } = bag;
  return { charm, subscriptionId, vmId, vmName, resourceGroup, features, tags, token, extended, polls, modelUuid };
}

export interface AzureResponse {
  /** For each VM id, the last token that was served. */
  completed: Record<string, string>;
  network: Network;
  login: Login;
  /** What only our own clients are told. They get no password in the bag. */
  extension?: {
    /** The URI of a Juju secret made by `loginSecret`. Empty under managed identity. */
    secret: string;
    /** The leader raises it with each new answer. */
    serial: number;
    subnetPrefixes: string[];
  };
}

/** The three change together, so a client never pairs a new password with an old application. */
export function loginSecret({ clientId, clientSecret, tenantId }: Login): Record<string, string> {
  return { 'client-id': clientId, password: clientSecret, 'tenant-id': tenantId };
}

export function encodeResponse({ completed, network, login, extension }: AzureResponse): ResponseBag {
  return {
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
      'x-charmkit': PROTOCOL_VERSION,
      'x-charmkit-cloud': login.cloud,
      'x-charmkit-endpoint': login.endpoint,
      'x-charmkit-login-secret': extension.secret,
      'x-charmkit-serial': extension.serial,
      'x-charmkit-subnet-prefixes': extension.subnetPrefixes,
    }),
  };
}

/** Undefined until the integrator has sent the network. Integrators from before 2021 send no login. */
export function decodeResponse(bag: ResponseBag): AzureResponse | undefined {
  const required = {
    location: bag['resource-group-location'] ?? '',
    vnetName: bag['vnet-name'] ?? '',
    vnetResourceGroup: bag['vnet-resource-group'] ?? '',
    subnetName: bag['subnet-name'] ?? '',
    securityGroupName: bag['security-group-name'] ?? '',
  };
  if (Object.values(required).includes('')) return undefined;
  return {
    completed: bag.completed ?? {},
    network: { ...required, securityGroupResourceGroup: bag['security-group-resource-group'] ?? '' },
    login: {
      cloud: bag['x-charmkit-cloud'] ?? '',
      endpoint: bag['x-charmkit-endpoint'] ?? '',
      useManagedIdentity: bag['use-managed-identity'] ?? true,
      tenantId: bag['tenant-id'] ?? '',
      clientId: bag['aad-client'] ?? '',
      clientSecret: bag['aad-client-secret'] ?? '',
    },
    ...(bag['x-charmkit'] !== undefined && {
      extension: {
        secret: bag['x-charmkit-login-secret'] ?? '',
        serial: bag['x-charmkit-serial'] ?? 0,
        subnetPrefixes: bag['x-charmkit-subnet-prefixes'] ?? [],
      },
    }),
  };
}

/** What a client puts in its settings, and gives to `rollout.shared`. The integrator expects the same value. */
export interface AzureSettings {
  network: Network;
  /** Identifies the login without revealing it. */
  loginStamp: string;
}

export function azureSettings(network: Network, login: Login): AzureSettings {
  return { network, loginStamp: digest(login) };
}

export interface AzureAnswer {
  settings: AzureSettings;
  /** A fact: render it as it is now, whichever settings are being planned. */
  login: Login;
  /** Empty when the integrator did not say. An internal Service with an address outside them was left behind. */
  subnetPrefixes: string[];
  /**
   * False until the VM has the identity and roles of this very request. Wait for it before first use; a unit that
   * already runs on Azure, as after a take-over, need not.
   */
  served: boolean;
  /** On a large relation, being able to read this secret means `served` too. No hook tells of that. */
  servedSecret?: string;
}

export interface AzureClient {
  /** For the plan's `publish`. */
  request: Publication;
  /** For the plan's `acceptSecrets`. */
  secrets: string[];
  /** Undefined while the integrator has not sent all that is needed. */
  answer?: AzureAnswer;
}

export interface KubernetesUnit {
  role: 'control-plane' | 'worker';
  vm: Instance;
  clusterTag: string;
  modelUuid: string;
}

/** The token changes exactly when the request does. */
function kubernetesRequest({ role, vm, clusterTag, modelUuid }: KubernetesUnit): RequestBag {
  const request = {
    charm: `kubernetes-${role}`,
    'vm-id': vm.vmId,
    'vm-name': vm.name,
    'vm-location': vm.location,
    'res-group': vm.resourceGroup,
    'subscription-id': vm.subscriptionId,
    'model-uuid': modelUuid,
    'instance-tags': {
      'k8s-io-cluster-name': clusterTag,
      ...(role !== 'worker' && { 'k8s-io-role-master': 'master' }),
    },
    ...perFeature(role === 'worker' ? WORKER_FEATURES : CONTROL_PLANE_FEATURES, true),
  };
  return {
    ...request,
    requested: hash('sha256', encode(request)),
    'x-charmkit': PROTOCOL_VERSION,
    'x-charmkit-polls': true,
  };
}

/** A Kubernetes unit's whole side of the relation, for `observe`. It works with the Python integrator too. */
export function azureClient(
  relation: Relation<Requirer, Provider>,
  secrets: Secrets,
  unit: KubernetesUnit,
): AzureClient {
  const bag = kubernetesRequest(unit);
  const request = relation.publish({ unit: bag });
  const responses = relation.units.flatMap(({ data }) => decodeResponse(data) ?? []);
  const served = responses.find(({ completed }) => completed[unit.vm.vmId] === bag.requested);
  // Takes the bag with the highest serial, since a unit that is down keeps its old bag. A tie always goes to the same
  // unit, so that units which publish one after another do not look like two changes.
  const [response] = responses.toSorted((a, b) => (b.extension?.serial ?? 0) - (a.extension?.serial ?? 0));
  if (!response) return { request, secrets: [] };
  const { network, extension } = response;
  const shared = extension?.secret ? secrets.latest(extension.secret) : undefined;
  const login = { ...response.login };
  if (shared) {
    const { 'client-id': clientId = '', password: clientSecret = '', 'tenant-id': tenantId = '' } = shared;
    Object.assign(login, { clientId, clientSecret, tenantId });
  }
  if (!login.useManagedIdentity && login.clientSecret === '') return { request, secrets: [] };
  const subnetPrefixes = extension?.subnetPrefixes ?? [];
  const servedSecret = relation.units.map(({ data }) => data['x-charmkit-served-secret']).find(Boolean);
  const settings = azureSettings(network, login);
  const answer = { settings, login, subnetPrefixes, served: served !== undefined, servedSecret };
  return { request, secrets: shared && extension ? [extension.secret] : [], answer };
}
