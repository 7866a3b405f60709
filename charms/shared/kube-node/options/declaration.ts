import { option } from 'charmkit';
import { DEFAULT_SYSCTL_TEXT } from '../../kubernetes/sysctl.js';

type TextOption = ReturnType<typeof option.string<{ description: string; default: string }>>;

export const extraArgs = (program: string, example: string): TextOption =>
  option.string({ description: `Further flags for ${program}, such as: ${example}`, default: '' });

export const extraConfig = (file: string, example: string): TextOption =>
  option.string({ description: `A YAML map that is merged into ${file}, such as: ${example}`, default: '{}' });

export const labelsOption = (labels: string): TextOption =>
  option.string({
    description:
      "Labels of this application's Nodes, as key=value with spaces between. A label that leaves the option leaves " +
      'the Nodes, and key- removes any other.',
    default: labels,
  });

export const taintsOption = (taints: string): TextOption =>
  option.string({
    description:
      "Taints of this application's Nodes, as key[=value]:effect with spaces between. A change also reaches the " +
      'Nodes that are registered.',
    default: taints,
  });

/** The options by which both charms tune their own Nodes. */
export const nodeOptionsConfig = {
  'kubelet-extra-args': extraArgs("this application's kubelets", 'v=2 max-pods=200'),
  'kubelet-extra-config': extraConfig("this application's KubeletConfiguration", '{maxPods: 200}'),
  'proxy-extra-args': extraArgs("this application's kube-proxy", 'v=2'),
  'proxy-extra-config': extraConfig("this application's KubeProxyConfiguration", '{mode: ipvs}'),
  labels: labelsOption(''),
  sysctl: option.string({
    description:
      'A YAML map of kernel parameters. It replaces the default, but for the four that Kubernetes cannot do without.',
    default: DEFAULT_SYSCTL_TEXT,
  }),
  'ignore-missing-cni': option.boolean({
    description: 'Do not block on a machine that has no CNI config. Its Node is not Ready until it has one.',
    default: false,
  }),
};
