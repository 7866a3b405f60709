import { extraArgs } from '../../../../lib/node/options/declaration.js';

export const optionsConfig = {
  'controller-manager-extra-args': extraArgs('kube-controller-manager', 'v=3 node-monitor-grace-period=60s'),
  'scheduler-extra-args': extraArgs('kube-scheduler', 'v=3'),
};
