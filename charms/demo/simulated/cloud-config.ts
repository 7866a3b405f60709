// The rules by which Azure's two providers refuse a cloud config as they start.
import { handle, type Azure } from '../../../lib/local/azure/index.js';

export type CloudConfig = Record<string, unknown>;

const TYPES: [keys: RegExp, type: string][] = [
  [
    /^((use|enable|disable)[A-Z]\w+|cloudProviderBackoff|cloudProviderRateLimit|excludeMasterFromStandardLB)$/,
    'boolean',
  ],
  [/(Retries|Count|Seconds|Duration|QPS|Bucket|Size|Port)$/, 'number'],
  [/(Name|Group|Id|Sku|Type|Mode)$|^tags$/, 'string'],
];

const CHOICES = {
  cloudConfigType: /^(merge|file|secret)$/,
  loadBalancerBackendPoolConfigurationType: /^(nodeIPConfiguration|nodeIP|podIP)$/i,
  clusterServiceLoadBalancerHealthProbeMode: /^(servicenodeport|shared)$/i,
};

/** The file is read as YAML, so any scalar will do for a string. */
export function typeError(config: CloudConfig): string | undefined {
  for (const [key, value] of Object.entries(config)) {
    const [, type = typeof value] = TYPES.find(([keys]) => keys.test(key)) ?? [];
    if (typeof value === type || (type === 'string' && typeof value !== 'object')) continue;
    return `cannot unmarshal ${typeof value} into Go struct field Config.${key}`;
  }
  return undefined;
}

function ruleError(config: CloudConfig): string | undefined {
  const [key] =
    Object.entries(CHOICES).find(([key, allowed]) => config[key] && !allowed.test(String(config[key]))) ?? [];
  if (key) return `${key} ${String(config[key])} is not supported`;
  if (config.disableAvailabilitySetNodes && (config.vmType ?? 'vmss') !== 'vmss') {
    return "disableAvailabilitySetNodes true is only supported when vmType is 'vmss'";
  }
  if (config.disableOutboundSNAT && !/^standard$/i.test(String(config.loadBalancerSku ?? 'standard'))) {
    return 'disableOutboundSNAT should only set when loadBalancerSKU is standard';
  }
  return undefined;
}

/** It logs in as it starts, to list the zones. Azure Stack has none, so there a wrong password shows only later. */
function zonesError(azure: Azure, config: CloudConfig): string | undefined {
  if (config.useManagedIdentityExtension) return undefined;
  if (config.cloud === 'AzureStackCloud' && !config.disableAzureStackCloud) return undefined;
  const form = { client_id: String(config.aadClientId), client_secret: String(config.aadClientSecret) };
  const url = `${azure.endpoint}/${String(config.tenantId)}/oauth2/v2.0/token`;
  const login = handle(azure, { url, method: 'POST', body: new URLSearchParams(form).toString() }, 0);
  if (login.status !== 200) return 'list zones: authentication failed';
  const headers = { authorization: `Bearer ${(JSON.parse(login.body) as { access_token: string }).access_token}` };
  const provider = `/subscriptions/${String(config.subscriptionId)}/providers/Microsoft.Compute?api-version=1`;
  const { status } = handle(azure, { url: `${azure.endpoint}${provider}`, headers }, 0);
  return status === 200 ? undefined : `list zones: RESPONSE ${status}`;
}

/** The last line of a cloud-controller-manager that cannot load the config. */
export function controllerManagerError(azure: Azure, config: CloudConfig): string | undefined {
  const mistyped = typeError(config);
  if (mistyped) return `Failed to parse Azure cloud provider config: ${mistyped}`;
  const refusal = ruleError(config) ?? zonesError(azure, config);
  return refusal && `Cloud provider azure could not be initialized: ${refusal}`;
}
