import { putLoadBalancer } from '../../../lib/local/azure/load-balancers.js';
import { AzureError, find, networkId, type Azure, type Resource } from '../../../lib/local/azure/state.js';
import type { CloudConfig } from './cloud-config.js';
import type { Labels, ObjectStore, Stored } from './store.js';

export type Service = Stored<
  { type?: string; clusterIP?: string; selector?: Labels },
  { loadBalancer?: { ingress: { ip: string }[] } }
>;

const BALANCER = 'kubernetes-internal';

function addFrontend(azure: Azure, config: CloudConfig, name: string): { ip: string } | { problem: string } {
  const [vnet, subnet] = [String(config.vnetName), String(config.subnetName)];
  const id = networkId(azure, String(config.vnetResourceGroup), `virtualNetworks/${vnet}/subnets/${subnet}`);
  if (!find(azure, id)) return { problem: `lb(${BALANCER}) - failed to get subnet: ${vnet}/${subnet}` };
  const balancer = networkId(azure, String(config.resourceGroup), `loadBalancers/${BALANCER}`);
  const others = find(azure, balancer)?.properties.frontendIPConfigurations ?? [];
  const body = { properties: { frontendIPConfigurations: [...others, { name, properties: { subnet: { id } } }] } };
  try {
    const { properties } = putLoadBalancer(azure, balancer, body as Resource, azure.application.objectId);
    return { ip: String(properties.frontendIPConfigurations?.at(-1)?.properties.privateIPAddress) };
  } catch (error) {
    if (error instanceof AzureError) return { problem: error.message };
    throw error;
  }
}

/**
 * Does what both of Azure's cloud providers do for a new internal LoadBalancer Service: gives it an address, or a
 * warning.
 */
export function ensureLoadBalancer(
  store: ObjectStore,
  azure: Azure,
  config: CloudConfig | undefined,
  service: Service,
): Service {
  const { name, namespace, uid, annotations } = service.metadata;
  const isInternal = annotations?.['service.beta.kubernetes.io/azure-load-balancer-internal'] === 'true';
  if (!config || !isInternal || service.spec?.type !== 'LoadBalancer' || service.status?.loadBalancer) return service;
  const frontend = addFrontend(azure, config, `a${uid}`);
  if ('ip' in frontend) return store.put({ ...service, status: { loadBalancer: { ingress: [frontend] } } });
  store.put({
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { name, namespace },
    type: 'Warning',
    reason: 'SyncLoadBalancerFailed',
    message: `Error syncing load balancer: ${frontend.problem}`,
  });
  return service;
}
