import { answers } from '../../shared/kubernetes/health.js';
import { sharedUnsupported } from '../../shared/migration/shared.js';
import type { Role } from '../../shared/migration/types.js';
import type { Worker } from './declaration.js';
import type { Facts } from './facts.js';
import type { Settings } from './settings.js';

const addon = 'ingress';
const INGRESS_PORTS = ['80/tcp', '443/tcp'];

export const takeOver: Role<Worker, Facts, Settings> = {
  unsupported: {
    options: {
      ingress: { addon, default: true },
      'ingress-default-ssl-certificate': { addon, default: '' },
      'ingress-default-ssl-key': { addon, default: '', sensitive: true },
      'ingress-proxy-real-ip-cidr': { addon, default: '0.0.0.0/0' },
      'ingress-ssl-chain-completion': { addon, default: false },
      'ingress-ssl-passthrough': { addon, default: false },
      'ingress-use-forwarded-headers': { addon, default: false },
      'nginx-image': { addon, default: 'auto' },
    },
    provides: { ...sharedUnsupported.provides, 'ingress-proxy': 'http' },
    requires: { ...sharedUnsupported.requires, tokens: 'tokens' },
    actions: sharedUnsupported.actions,
  },
  components: ['kubelet', 'kube-proxy'],
  needs: ['kube-control', 'certificates', 'container-runtime'],
  asksOn: ['kube-control', 'certificates', 'azure'],
  health: () => answers({ url: 'http://127.0.0.1:10248/healthz' }),
  plan(input, own) {
    const plan = own(input);
    const hasIngress = input.appState.adoption?.addons.includes(addon);
    return hasIngress ? { ...plan, ports: [...(plan.ports ?? []), ...INGRESS_PORTS] } : plan;
  },
};
