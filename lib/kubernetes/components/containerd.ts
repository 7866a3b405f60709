import type { Probe } from '../../workload/plan.js';
import { schema } from '../../workload/schema.js';
import { template } from '../../workload/template.js';
import { PATHS } from '../paths.js';
import type { ComponentPlan } from './component.js';

export const CONTAINERD_SERVICE = 'containerd';
export const CONTAINERD_SOCKET = 'unix:///run/containerd/containerd.sock';
const CONFIG = '/etc/containerd/config.toml';
const PULL_TIMEOUT_MS = 20_000;

const render = template<{ sandboxImage: string; inContainer: boolean; cniConfigs: string }>(
  import.meta.url,
  '../templates/containerd.toml.hbs',
  { format: 'text', output: schema.string({ pattern: 'sandbox_image = "[^"\\s]+"' }) },
);

export function sandboxImage(registry: string): string {
  return `${registry}/pause:3.9`;
}

/** No pod starts without this image, so a registry that lacks it must not get past the first unit. */
function hasImage(image: string): Probe {
  return async (machine) => {
    const ctr = (...args: string[]): ReturnType<typeof machine.run> =>
      machine.run('ctr', ['--namespace=k8s.io', 'images', ...args], { timeoutMs: PULL_TIMEOUT_MS });
    // This returns when a start that is under way has ended, with whatever a drop-in loads after it.
    await machine.run('systemctl', ['start', CONTAINERD_SERVICE], { timeoutMs: PULL_TIMEOUT_MS });
    const listed = await ctr('list', '--quiet');
    if (listed.exitCode !== 0 || listed.stdout.split('\n').includes(image)) return undefined;
    const { exitCode, stderr } = await ctr('pull', image);
    if (exitCode === 0) return undefined;
    const said = stderr.trim().split('\n').at(-1)?.slice(0, 200) || 'it timed out';
    return `${image} cannot be pulled from image-registry (${said})`;
  };
}

/** The package's own unit leaves containers running through a restart. */
export function containerd(registry: string, inContainer: boolean): ComponentPlan {
  const content = render({ sandboxImage: sandboxImage(registry), inContainer, cniConfigs: PATHS.cniConfigs });
  return {
    files: [{ path: CONFIG, content }],
    services: [{ name: CONTAINERD_SERVICE, files: [CONFIG], verify: hasImage(sandboxImage(registry)) }],
  };
}
