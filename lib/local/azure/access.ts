import { KUBERNETES_IDENTITY_VARIABLE } from '../../../charms/shared/azure/account.js';
import { ENDPOINT_VARIABLE } from '../../../charms/shared/azure/clouds.js';
import { METADATA_VARIABLE } from '../../../charms/shared/azure/metadata.js';
import type { CloudSpec } from '../../model/index.js';
import type { Azure } from './state.js';

/** The system's trust store, which both the Kubernetes programs and the integrator read. */
export { TRUST_STORE as CA_PATH } from '../../../charms/shared/azure/clouds.js';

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
  return { [METADATA_VARIABLE]: `${azure.metadataEndpoint}/machines/${name}`, [ENDPOINT_VARIABLE]: azure.endpoint };
}

/** The real Kubernetes programs ask for a managed identity's token at Azure's own address, which nothing can change. */
export function realMachineEnvironment(azure: Azure, name: string): Record<string, string> {
  return { ...machineEnvironment(azure, name), [KUBERNETES_IDENTITY_VARIABLE]: 'false' };
}
