import { option, type Option } from '../../index.js';

export const extraArgs = (program: string, example: string): Option<string> =>
  option.string({ description: `Further flags for ${program}, such as: ${example}`, default: '' });

/** The options by which both charms tune their own Nodes. */
export const nodeOptionsConfig = {
  'kubelet-extra-args': extraArgs("this application's kubelets", 'v=2 max-pods=200'),
  'proxy-extra-args': extraArgs("this application's kube-proxy", 'v=2'),
};
