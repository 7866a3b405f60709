// How a pod reaches Azure: with the cloud config from a Secret, through Juju's proxy, and with the machine's CA roots.

export interface CloudAccess {
  /** The content of `cloud-config.conf`. */
  config: Readonly<Record<string, unknown>>;
  /** Juju's settings; each may be empty. */
  proxy: { http: string; https: string; noProxy: string };
}

/** Where the pods have the machine's `/etc/ssl/certs`. */
const HOST_CERTIFICATES = '/etc/kubernetes/host-certs';
/** The API server and the instance metadata are never behind the proxy. The kubelet fills in the variables. */
const NO_PROXY = '$(JUJU_NO_PROXY),$(KUBERNETES_SERVICE_HOST),169.254.169.254';

export const base64 = (text: string): string => Buffer.from(text).toString('base64');

/** These go through the Secret, since a proxy's URL may hold a password. */
function proxyVariables({ proxy: { http, https, noProxy } }: CloudAccess): Record<string, string> {
  if (!http && !https) return {};
  const exempt = noProxy.split(/[\s,]+/).filter(Boolean);
  return { HTTP_PROXY: http, HTTPS_PROXY: https, JUJU_NO_PROXY: ['localhost', ...exempt].join(',') };
}

/** The `data` of the Secret, with the cloud config under `key`. */
export function secretData(access: CloudAccess, key: string): Record<string, string> {
  // Unlike the in-tree provider, these programs take every VM for part of a scale set unless told otherwise.
  const config = JSON.stringify({ vmType: 'standard', ...access.config }, null, 2);
  const texts = Object.entries({ [key]: config, ...proxyVariables(access) });
  return Object.fromEntries(texts.map(([name, text]) => [name, base64(text)]));
}

export interface ContainerAccess {
  env: object[];
  /** Where to mount the machine's CA roots. */
  certificates: string;
}

export function containerAccess(access: CloudAccess, secret: string): ContainerAccess {
  const fromSecret = Object.keys(proxyVariables(access)).map((name) => ({
    name,
    valueFrom: { secretKeyRef: { name: secret, key: name } },
  }));
  const env = [
    { name: 'SSL_CERT_FILE', value: `${HOST_CERTIFICATES}/ca-certificates.crt` },
    ...(fromSecret.length > 0 ? [...fromSecret, { name: 'NO_PROXY', value: NO_PROXY }] : []),
  ];
  return { env, certificates: HOST_CERTIFICATES };
}
