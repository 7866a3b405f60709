// The `image-registry` option.
import { refuse, type SettingsInput, type Stop, type Plan } from 'charmkit';
import { DEFAULT_REGISTRY, RETIRED_REGISTRY } from '../../shared/kubernetes/addons/images.js';
import { takesDefault, type HasEdition } from '../../shared/kube-node/editions.js';
import type { ControlPlane } from './declaration.js';
import type { Facts } from './facts.js';

const REGISTRY = /^[a-z0-9][a-z0-9.-]*(:\d{1,5})?(\/[a-z0-9][a-z0-9._-]*)*$/;

const isRetired = (registry: string): boolean => /^rocks\.canonical\.com[:/]/.test(registry);

/**
 * An older cluster keeps the retired registry as its default until the operator sets another. After that, the default
 * is the new one.
 */
function defaultRegistry({ relations }: SettingsInput<ControlPlane, Facts>, node: HasEdition, inUse?: string): string {
  if (takesDefault(node, 'ghcr-registry')) return DEFAULT_REGISTRY;
  // The Python charm's default moved too. What it told the runtime shows which one this cluster has.
  const current = inUse ?? relations['container-runtime'][0]?.own.data.sandbox_image ?? RETIRED_REGISTRY;
  return isRetired(current) ? RETIRED_REGISTRY : DEFAULT_REGISTRY;
}

/** `inUse` is the registry in the settings that the unit has applied. */
export function imageRegistry(
  input: SettingsInput<ControlPlane, Facts>,
  node: HasEdition,
  inUse: string | undefined,
): string | Stop {
  const text = input.config['image-registry'];
  const registry = text.trim().toLowerCase();
  if (registry === '' || registry === 'auto') return defaultRegistry(input, node, inUse);
  const bare = registry.replace(/\/+$/, '');
  if (bare.length <= 200 && REGISTRY.test(bare)) return bare;
  return refuse({
    option: 'image-registry',
    value: text,
    rule: 'a registry is a host, with a port and a path if need be, and no scheme',
    remedy: `set one such as ${DEFAULT_REGISTRY}`,
  });
}

export function registryPart(application: string, registry: string): Plan<ControlPlane> {
  if (!isRetired(registry)) return {};
  const remedy = `juju config ${application} image-registry=${DEFAULT_REGISTRY}`;
  return { message: `rocks.canonical.com is being retired, so run: ${remedy}` };
}
