/** In `/etc/environment`: the ARM endpoint for a credential that names none. */
export const ENDPOINT_VARIABLE = 'AZURE_RESOURCE_MANAGER_ENDPOINT';
export const TRUST_STORE = '/etc/ssl/certs/ca-certificates.crt';
/** What the Kubernetes providers call any cloud that is not one of Azure's own. */
export const CUSTOM_CLOUD = 'AzureStackCloud';

export interface Cloud {
  /** As the Kubernetes providers spell it. */
  name: string;
  /** ARM, with no final slash. */
  endpoint: string;
  authority: string;
  audience: string;
}

export const PUBLIC_CLOUD: Cloud = {
  name: 'AzurePublicCloud',
  endpoint: 'https://management.azure.com',
  authority: 'https://login.microsoftonline.com',
  audience: 'https://management.core.windows.net/',
};

const CLOUDS: Cloud[] = [
  PUBLIC_CLOUD,
  {
    name: 'AzureChinaCloud',
    endpoint: 'https://management.chinacloudapi.cn',
    authority: 'https://login.chinacloudapi.cn',
    audience: 'https://management.core.chinacloudapi.cn/',
  },
  {
    name: 'AzureUSGovernmentCloud',
    endpoint: 'https://management.usgovcloudapi.net',
    authority: 'https://login.microsoftonline.us',
    audience: 'https://management.core.usgovcloudapi.net/',
  },
];

/** One of Azure's own clouds, by its name or its ARM endpoint. */
export function knownCloud(nameOrEndpoint: string): Cloud | undefined {
  const wanted = nameOrEndpoint.toLowerCase().replace(/\/$/, '');
  return CLOUDS.find(({ name, endpoint }) => name.toLowerCase() === wanted || endpoint === wanted);
}
