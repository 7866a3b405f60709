import { combineParts } from '../../shared/kube-node/parts.js';
import { answers } from '../../shared/kubernetes/health.js';
import { defineTakeOver } from '../../shared/migration/take-over.js';
import type { Worker } from './declaration.js';
import { observe, type Facts } from './facts.js';
import { plan } from './plan.js';
import { settings, type Settings } from './settings.js';
import { INGRESS_ADDON, unsupported } from './unsupported.js';

const INGRESS_PORTS = ['80/tcp', '443/tcp'];

export const takeOver = defineTakeOver<Worker, Facts, Settings>({
  observe,
  settings,
  plan,
  unsupported,
  components: ['kubelet', 'kube-proxy'],
  requiredEndpoints: ['kube-control', 'certificates', 'container-runtime'],
  health: () => answers({ url: 'http://127.0.0.1:10248/healthz' }),
  adoptedPlan(input) {
    const hasIngress = input.appState.adoption?.addons.includes(INGRESS_ADDON);
    return combineParts<Worker>(plan(input), { ports: hasIngress ? INGRESS_PORTS : [] });
  },
});
