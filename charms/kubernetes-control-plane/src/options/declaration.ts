import { option } from 'charmkit';
import { DEFAULT_AUDIT_POLICY } from '../../../shared/kubernetes/audit-policy.js';
import { extraArgs, extraConfig, labelsOption, taintsOption } from '../../../shared/kube-node/options/declaration.js';

const ROLE = 'node-role.kubernetes.io/control-plane';

export const optionsConfig = {
  'controller-manager-extra-args': extraArgs('kube-controller-manager', 'v=3 node-monitor-grace-period=60s'),
  'scheduler-extra-args': extraArgs('kube-scheduler', 'v=3'),
  'cluster-kubelet-extra-args': extraArgs(
    "every kubelet in the cluster, where an application's own options do not say otherwise",
    'cloud-provider=external',
  ),
  'cluster-kubelet-extra-config': extraConfig(
    "every KubeletConfiguration in the cluster, before an application's own options",
    '{evictionHard: {memory.available: 200Mi}}',
  ),
  labels: labelsOption(`${ROLE}=`),
  'register-with-taints': taintsOption(`${ROLE}:NoSchedule`),
  extra_sans: option.string({
    description: "Further host names and addresses for the API servers' certificates, with spaces between.",
    default: '',
  }),
  'loadbalancer-ips': option.string({
    description:
      'Addresses of load balancers that pass port 6443 to the API servers, with spaces between. All go in the ' +
      'certificates, and the first is the endpoint that clients are given.',
    default: '',
  }),
  'allow-privileged': option.choice({
    description: 'Whether pods may be privileged: true, false, or auto, which allows them for the sake of CNI plugins.',
    choices: ['auto', 'true', 'false'],
    default: 'auto',
  }),
  'authorization-mode': option.string({
    description: "The API server's authorizers, in order, with commas between. The cluster needs Node and RBAC.",
    default: 'Node,RBAC',
  }),
  'authn-webhook-endpoint': option.string({
    description: 'The HTTPS URL of a TokenReview webhook, which is asked about tokens that the cluster does not know.',
    default: '',
  }),
  'audit-policy': option.string({
    description:
      "The API server's audit Policy, as YAML; the log is /root/cdk/audit/audit.log. Empty turns auditing off. The " +
      'default logs requests, without routine system traffic and without the content of Secrets and ConfigMaps.',
    default: DEFAULT_AUDIT_POLICY,
  }),
};
