import { schema, template, type FilePlan, type Probe } from 'charmkit';
import { pullImage } from '../image-pull.js';
import { PATHS } from '../paths.js';
import type { ComponentPlan } from './component.js';

const SOCKET_PATH = '/run/containerd/containerd.sock';
export const CONTAINERD_SERVICE = 'containerd';
export const CONTAINERD_SOCKET = `unix://${SOCKET_PATH}`;
const CONFIG = '/etc/containerd/config.toml';
const PROXY_DROP_IN = '/etc/systemd/system/containerd.service.d/charmkit-proxy.conf';
const PROXY_VARIABLES = '/etc/containerd/proxy.env';
/** Longer than systemd gives a start. */
const START_TIMEOUT_MS = 100_000;

export interface RegistryLogin {
  /** With its port, if image names have one. */
  host: string;
  username: string;
  password: string;
}

export interface Proxy {
  http: string;
  https: string;
  noProxy: string;
}

export interface Containerd {
  registry: string;
  inContainer: boolean;
  /** The kubelet must be given the same driver. */
  systemdCgroups: boolean;
  login?: RegistryLogin;
  proxy?: Proxy;
}

interface ConfigValues extends Pick<Containerd, 'inContainer' | 'systemdCgroups'> {
  sandboxImage: string;
  cniConfigs: string;
  login: RegistryLogin | null;
}

const render = template<ConfigValues>(import.meta.url, '../templates/containerd.toml.hbs', {
  format: 'text',
  output: schema.string({ pattern: 'sandbox_image = "[^"\\s]+"' }),
});

export function sandboxImage(registry: string): string {
  return `${registry}/pause:3.9`;
}

/** No pod starts without this image, so a registry that lacks it must not get past the first unit. */
export function hasSandboxImage({ registry, login }: Containerd): Probe {
  const image = sandboxImage(registry);
  // An image that is here already says nothing about a new password.
  const provesLogin = login !== undefined && image.startsWith(`${login.host}/`);
  return async (machine) => {
    // This returns when a start that is under way has ended, with whatever a drop-in loads after it.
    await machine.run('systemctl', ['start', CONTAINERD_SERVICE], { timeoutMs: START_TIMEOUT_MS });
    const listed = await machine.run('ctr', ['--namespace=k8s.io', 'images', 'list', '--quiet']);
    if (listed.exitCode !== 0 || (listed.stdout.split('\n').includes(image) && !provesLogin)) return undefined;
    const reason = await pullImage(machine, SOCKET_PATH, image);
    return reason === undefined ? undefined : `${image} cannot be pulled from image-registry (${reason})`;
  };
}

/** A proxy's URL may hold a password, and any user can read a unit's `Environment`. So the variables have a file. */
function proxyFiles({ http, https, noProxy }: Proxy): FilePlan[] {
  // CNI plugins inherit these, and may call the API server on loopback.
  const direct = new Set(['127.0.0.1', 'localhost', ...noProxy.split(/[\s,]+/).filter(Boolean)]);
  const variables = Object.entries({ HTTP_PROXY: http, HTTPS_PROXY: https, NO_PROXY: [...direct].join(',') });
  const content = variables.map(([name, value]) => `${name}="${value.trim().replace(/["\\$`]/g, '\\$&')}"\n`).join('');
  return [
    { path: PROXY_VARIABLES, content, secret: ['HTTP_PROXY', 'HTTPS_PROXY'] },
    { path: PROXY_DROP_IN, content: `[Service]\nEnvironmentFile=${PROXY_VARIABLES}\n` },
  ];
}

/** The package's own unit leaves containers running through a restart. */
export function containerd(runtime: Containerd): ComponentPlan {
  const { registry, inContainer, systemdCgroups, login = null, proxy } = runtime;
  const values = { sandboxImage: sandboxImage(registry), cniConfigs: PATHS.cniConfigs };
  const content = render({ ...values, inContainer, systemdCgroups, login });
  const files = [
    { path: CONFIG, content, secret: login ? ['password'] : undefined },
    ...(proxy ? proxyFiles(proxy) : []),
  ];
  return {
    files,
    services: [{ name: CONTAINERD_SERVICE, files: files.map(({ path }) => path), verify: hasSandboxImage(runtime) }],
  };
}
