import type { Config, Stop } from '../../index.js';
import { readExtraArgs, type FlagLayer } from '../../kubernetes/flags/index.js';
import type { NodeDeclaration } from '../declaration.js';
import { allOf } from '../parts.js';

export interface NodeOptions {
  kubeletFlags: FlagLayer;
  proxyFlags: FlagLayer;
}

export function nodeOptions(config: Config<NodeDeclaration>, previous: NodeOptions | undefined): NodeOptions | Stop {
  return allOf({
    kubeletFlags: readExtraArgs('kubelet', 'kubelet-extra-args', config['kubelet-extra-args'], previous?.kubeletFlags),
    proxyFlags: readExtraArgs('kube-proxy', 'proxy-extra-args', config['proxy-extra-args'], previous?.proxyFlags),
  });
}
