import { option } from 'charmkit';

export const DEFAULT_POD_RANGE = '10.1.0.0/16';

export const podNetworkConfig = {
  'pod-network': option.choice({
    description:
      'The built-in pod network: flannel (VXLAN, with no NetworkPolicy), none, or auto (flannel for a new cluster ' +
      'that has no CNI charm and no CNI config, unless ignore-missing-cni is set). Flannel cannot be turned off later.',
    choices: ['auto', 'flannel', 'none'],
    default: 'auto',
  }),
  'pod-network-cidr': option.string({
    description:
      "The IPv4 range of flannel's pods, from /8 to /22; each Node takes a /24. It must be clear of the virtual " +
      'network and of service-cidr, and cannot change once flannel runs.',
    default: DEFAULT_POD_RANGE,
  }),
};
