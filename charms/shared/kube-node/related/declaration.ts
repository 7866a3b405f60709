import { option, schema, type Declaration } from 'charmkit';
import { containerRuntime } from '../../interfaces/container-runtime.js';
import { kubernetesCni } from '../../interfaces/kubernetes-cni.js';
import { tlsCertificates } from '../../interfaces/tls-certificates.js';

export const PROVIDERS = ['built-in', 'related'] as const;
export type Provider = (typeof PROVIDERS)[number];

export function providerOption(subject: string, endpoint: string): ReturnType<typeof option.choice<Provider | 'auto'>> {
  return option.choice({
    description:
      `Where ${subject} comes from: built-in, related (over the ${endpoint} endpoint), or auto (what is in use ` +
      'already; at deployment, related if that relation exists, and otherwise built-in). It cannot change later.',
    choices: ['auto', ...PROVIDERS],
    default: 'auto',
  });
}

/** What both charms declare in order to work with the rest of Charmed Kubernetes. */
export const relatedDeclaration = {
  config: { 'runtime-provider': providerOption('the container runtime', 'container-runtime') },
  provides: {
    'container-runtime': { interface: containerRuntime, scope: 'container', optional: true },
    cni: { interface: kubernetesCni, scope: 'container', optional: true },
  },
  requires: { certificates: { interface: tlsCertificates, limit: 1, optional: true } },
  state: {
    /** The last that the related runtime named. */
    runtimeSocket: schema.string(),
    /** What to ask the related CA for, and the further names that a Python charm had asked for. */
    certificateNames: schema.object({ own: schema.array(schema.string()), inherited: schema.array(schema.string()) }),
  },
} satisfies Partial<Declaration>;

export type Related = typeof relatedDeclaration;
