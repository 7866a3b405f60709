import type { CloudSpec } from '../../model/index.js';
import { vmId, type Azure } from './state.js';

/** The system's trust store, which both the Kubernetes programs and the integrator read. */
export const CA_PATH = '/etc/ssl/certs/ca-certificates.crt';

/** What `credential-get --format=json` prints, with the newest password. */
export function cloudCredential(azure: Azure): CloudSpec {
  const attrs = {
    'application-id': azure.application.id,
    'application-password': azure.application.passwords[0]?.value ?? '',
    'subscription-id': azure.subscriptionId,
  };
  const credential = { 'auth-type': 'service-principal-secret', attrs };
  return { type: 'azure', name: 'azure', region: azure.location, endpoint: azure.endpoint, credential };
}

/** The lines of a machine's `/etc/environment` that keep its charms away from the real Azure. */
export function machineEnvironment(azure: Azure, name: string): Record<string, string> {
  return {
    AZURE_METADATA_URL: `${azure.metadataEndpoint}/machines/${name}`,
    AZURE_RESOURCE_MANAGER_ENDPOINT: azure.endpoint,
  };
}

/**
 * The same, with managed identity turned off for the real Kubernetes programs. They would ask for its token at Azure's
 * own metadata address, which no setting changes.
 */
export function realMachineEnvironment(azure: Azure, name: string): Record<string, string> {
  return { ...machineEnvironment(azure, name), AZURE_KUBERNETES_MANAGED_IDENTITY: 'false' };
}

/** The `spec.providerID` of a VM's Node. Azure's cloud provider writes the resource group in lower case. */
export function providerId(azure: Azure, name: string): string {
  return `azure://${vmId({ ...azure, resourceGroup: azure.resourceGroup.toLowerCase() }, name)}`;
}
