import { isStop, refuse, allOf, type SettingsInput, type Stop } from 'charmkit';
import {
  allowsPrivileged,
  readAuthorizationMode,
  readExtraNames,
  readLoadBalancers,
} from '../../../shared/kubernetes/api-access.js';
import { readAuditPolicy } from '../../../shared/kubernetes/audit-policy.js';
import type { ConfigMap } from '../../../shared/kubernetes/extra-config.js';
import { readExtraArgs, type FlagLayer } from '../../../shared/kubernetes/flags/index.js';
import { readTaints, type Taint } from '../../../shared/kubernetes/node-marks.js';
import { CLUSTER_KUBELET } from '../../../shared/kube-node/options/plan.js';
import { readTuning, type Tuning } from '../../../shared/kube-node/options/settings.js';
import type { ControlPlane } from '../declaration.js';
import type { Facts } from '../facts.js';

type Input = SettingsInput<ControlPlane, Facts>;

export interface PlaneOptions {
  managerFlags: FlagLayer;
  schedulerFlags: FlagLayer;
  taints: Taint[];
  extraNames: string[];
  loadBalancers: string[];
  allowPrivileged: boolean;
  authorizationMode: string;
  tokenEndpoint?: string;
  audit: { policy?: ConfigMap };
}

export function planeOptions(
  { config, facts }: Input,
  apiFlags: FlagLayer,
  previous: PlaneOptions | undefined,
): PlaneOptions | Stop {
  const [manager, scheduler] = ['controller-manager-extra-args', 'scheduler-extra-args'] as const;
  const { cni, runtime } = facts.related;
  const cniFiles = [...facts.host.cniFiles, cni.configFile ?? []].flat();
  const needs = { cniFiles, nvidia: runtime.nvidia, inherited: facts.origin.inherited };
  return allOf({
    managerFlags: readExtraArgs('kube-controller-manager', manager, config[manager], previous?.managerFlags),
    schedulerFlags: readExtraArgs('kube-scheduler', scheduler, config[scheduler], previous?.schedulerFlags),
    taints: readTaints(config['register-with-taints']),
    extraNames: readExtraNames(config.extra_sans),
    loadBalancers: readLoadBalancers(config['loadbalancer-ips']),
    allowPrivileged: allowsPrivileged(config['allow-privileged'], needs, previous?.allowPrivileged),
    authorizationMode: readAuthorizationMode(config['authorization-mode'], apiFlags),
    tokenEndpoint: facts.tokenEndpoint,
    audit: readAuditPolicy(config['audit-policy']),
  });
}

const OF_ONE_NODE = ['hostname-override', 'node-ip', 'provider-id', 'providerID', 'pod-cidr', 'podCIDR'];

export function clusterKubelet({ config, facts }: Input, previous: Tuning | undefined): Tuning | Stop {
  const tuning = readTuning('kubelet', CLUSTER_KUBELET, config, facts.host.kubeletHasRun ? previous : undefined);
  if (isStop(tuning)) return tuning;
  const { flags, config: file } = tuning;
  // `0.0.0.0` and `::` ask each kubelet to find its own address.
  const edits = flags.edits.filter(({ value }) => value !== null && value !== '0.0.0.0' && value !== '::');
  const named = [
    ...edits.map(({ name }) => ({ option: flags.origin, name })),
    ...Object.keys(file.values).map((name) => ({ option: file.origin, name })),
  ];
  const found = named.find(({ name }) => OF_ONE_NODE.includes(name));
  if (!found) return tuning;
  return refuse({ option: found.option, rule: `no two Nodes can share one ${found.name}`, remedy: 'take it out' });
}
