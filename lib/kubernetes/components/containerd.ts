import { schema } from '../../workload/schema.js';
import { template } from '../../workload/template.js';
import { PATHS } from '../paths.js';
import type { ComponentPlan } from './component.js';

export const CONTAINERD_SERVICE = 'containerd';
export const CONTAINERD_SOCKET = 'unix:///run/containerd/containerd.sock';
const CONFIG = '/etc/containerd/config.toml';

const render = template<{ sandboxImage: string; inContainer: boolean; cniConfigs: string }>(
  import.meta.url,
  '../templates/containerd.toml.hbs',
  { format: 'text', output: schema.string({ pattern: 'sandbox_image = "[^"\\s]+"' }) },
);

export function sandboxImage(registry: string): string {
  return `${registry}/pause:3.9`;
}

/** The package's own unit leaves containers running through a restart. */
export function containerd(registry: string, inContainer: boolean): ComponentPlan {
  const content = render({ sandboxImage: sandboxImage(registry), inContainer, cniConfigs: PATHS.cniConfigs });
  return { files: [{ path: CONFIG, content }], services: [{ name: CONTAINERD_SERVICE, files: [CONFIG] }] };
}
