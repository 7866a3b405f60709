import { isStop, allOf, type Config, type Stop } from 'charmkit';
import type { ConfigLayer } from '../../kubernetes/config/layers.js';
import { readExtraConfig } from '../../kubernetes/config/rules.js';
import { readExtraArgs, type FlagLayer } from '../../kubernetes/flags/index.js';
import { readLabels } from '../../kubernetes/node-marks.js';
import type { Labels } from '../../kubernetes/nodes.js';
import { readSysctl, type Sysctl } from '../../kubernetes/sysctl.js';
import type { NodeDeclaration } from '../declaration.js';

/** What one pair of `*-extra-args` and `*-extra-config` options says. */
export interface Tuning {
  flags: FlagLayer;
  config: ConfigLayer;
}

export interface NodeOptions {
  kubelet: Tuning;
  proxy: Tuning;
  labels: Labels;
  sysctl: Sysctl;
  ignoreMissingCni: boolean;
}

export function readTuning<Prefix extends string>(
  component: 'kubelet' | 'kube-proxy',
  prefix: Prefix,
  config: Record<`${NoInfer<Prefix>}-extra-${'args' | 'config'}`, string>,
  running: Tuning | undefined,
): Tuning | Stop {
  const [args, file] = [`${prefix}-extra-args`, `${prefix}-extra-config`] as const;
  return allOf({
    flags: readExtraArgs(component, args, config[args], running?.flags),
    config: readExtraConfig(component, file, config[file], running?.config),
  });
}

/** `running` is absent until a kubelet has been set up: till then, anything may change. */
export function nodeOptions(config: Config<NodeDeclaration>, running: NodeOptions | undefined): NodeOptions | Stop {
  const [labels, sysctl] = [readLabels(config.labels), readSysctl(config.sysctl)];
  return allOf({
    kubelet: readTuning('kubelet', 'kubelet', config, running?.kubelet),
    proxy: readTuning('kube-proxy', 'proxy', config, running?.proxy),
    labels: isStop(labels) ? labels : labels.labels,
    sysctl: isStop(sysctl) ? sysctl : sysctl.parameters,
    ignoreMissingCni: config['ignore-missing-cni'],
  });
}
