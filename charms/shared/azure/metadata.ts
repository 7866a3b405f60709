import type { HttpResponse, MachineReader } from 'charmkit';
import { isObject, parseObject, textOf } from './json.js';

/** In `/etc/environment`: where to ask in place of Azure's instance metadata service. */
export const METADATA_VARIABLE = 'AZURE_METADATA_URL';
const METADATA_URL = 'http://169.254.169.254';

type Asker = Pick<MachineReader, 'environment' | 'request'>;

/** The VM that a unit runs on. None of it changes while the VM lives, so it can be kept. */
export interface Instance {
  vmId: string;
  name: string;
  location: string;
  resourceGroup: string;
  subscriptionId: string;
  /** Such as `AzurePublicCloud`. */
  cloud: string;
  /** False when the URL is overridden, which the Kubernetes programs cannot follow. */
  standardMetadata: boolean;
}

/** Never through a proxy: the service refuses that. */
export function askMetadata(machine: Asker, path: string, query: Record<string, string>): Promise<HttpResponse> {
  const base = (machine.environment(METADATA_VARIABLE) || METADATA_URL).replace(/\/$/, '');
  const url = `${base}/metadata/${path}?${new URLSearchParams(query).toString()}`;
  return machine.request({ url, headers: { Metadata: 'true' }, timeoutMs: 3000 });
}

export async function readInstance(machine: Asker): Promise<Instance | { problem: string }> {
  const { status, body } = await askMetadata(machine, 'instance', { 'api-version': '2019-03-11' });
  if (status !== 200) return { problem: `Azure's instance metadata did not answer (${status || body})` };
  const compute = parseObject(body)?.compute;
  const field = (name: string): string => (isObject(compute) ? textOf(compute[name]) : '');
  const required = {
    vmId: field('vmId'),
    name: field('name'),
    location: field('location'),
    resourceGroup: field('resourceGroupName'),
    subscriptionId: field('subscriptionId'),
  };
  if (Object.values(required).includes('')) return { problem: 'the instance metadata does not describe an Azure VM' };
  return { ...required, cloud: field('azEnvironment'), standardMetadata: !machine.environment(METADATA_VARIABLE) };
}

/** Kubernetes' `spec.providerID` for the VM. The providers put the resource group in lower case. */
export function providerId(vm: Pick<Instance, 'subscriptionId' | 'resourceGroup' | 'name'>): string {
  const group = `/subscriptions/${vm.subscriptionId}/resourceGroups/${vm.resourceGroup.toLowerCase()}`;
  return `azure://${group}/providers/Microsoft.Compute/virtualMachines/${vm.name}`;
}
