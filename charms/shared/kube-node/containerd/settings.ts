import { refuse, type Config, type Stop } from 'charmkit';
import type { NodeDeclaration } from '../declaration.js';
import type { Provider } from '../related/declaration.js';
import type { PullFacts } from './facts.js';
import { LOGIN_OPTION } from './login.js';

export interface PullSettings {
  runtimeProxy?: 'juju' | 'none';
  /** The secret's URI. */
  registrySecret?: string;
}

export function pullSettings(
  config: Config<NodeDeclaration>,
  facts: PullFacts,
  runtime: Provider,
): PullSettings | Stop | undefined {
  const [proxy, registrySecret] = [config['runtime-proxy'], config[LOGIN_OPTION]];
  const runtimeProxy = proxy === 'auto' ? undefined : proxy;
  // With both at their defaults, the settings are the same value as in the first release.
  if (!runtimeProxy && !registrySecret) return undefined;
  if (runtime === 'built-in') return facts.refusal ?? { runtimeProxy, registrySecret };
  return refuse({
    option: registrySecret ? LOGIN_OPTION : 'runtime-proxy',
    value: registrySecret ?? proxy,
    rule: 'the container runtime comes from another charm',
    remedy: "reset it, and use that charm's options",
  });
}
