/** The version of the programs' config files. A program that finds a newer one keeps what it had. */
export const CONFIG_VERSION = 1;

export interface Address {
  host: string;
  port: number;
}

export interface TokenWebhookConfig {
  listen: Address;
  certFile: string;
  keyFile: string;
  adminToken: string;
  /** It need not exist. */
  knownTokensFile?: string;
  /** Another webhook, which is asked about tokens that this one does not know. */
  forwardTo?: string;
  api: { server: string; caFile: string };
}

export interface ApiProxyConfig {
  listen: Address;
  /** URLs, such as `https://10.0.0.5:6443`. */
  backends: readonly string[];
  caFile: string;
  /** For `/readyz`. Without it, a server that is not ready looks like one that is. */
  token?: string;
  /** Default: 2000. */
  probeIntervalMs?: number;
  /** How long a server may stay silent before the next is tried. Default: 3000. */
  timeoutMs?: number;
}

export const configText = (config: object): string =>
  `${JSON.stringify({ version: CONFIG_VERSION, ...config }, null, 2)}\n`;

export const tokenWebhookConfig: (config: TokenWebhookConfig) => string = configText;
export const apiProxyConfig: (config: ApiProxyConfig) => string = configText;
