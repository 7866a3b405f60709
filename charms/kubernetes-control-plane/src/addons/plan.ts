// The add-ons are the leader's work. They are steps outside any turn: a turn waits only for the trial of a cloud config.
import { serviceOf } from '../../../shared/kubernetes/components/component.js';
import type { ClusterIdentity } from '../identity.js';
import { ACCESS_READY, RECHECK_SECONDS } from '../steps.js';
import { applyInheritedDns } from '../take-over/dns.js';
import type { ControlPlanePart, ControlPlaneStep, Input } from '../types.js';
import { cloudControllerNames, cloudSteps, cloudTrialSteps } from './cloud.js';
import { applyDns } from './dns.js';

/**
 * The add-ons wait for the kubelet, since watching for pods before there is a Node would only slow the first start
 * down.
 */
const after = [ACCESS_READY, serviceOf('kubelet')];

function dnsSteps({ settings, facts, appState }: Input, identity: ClusterIdentity): ControlPlaneStep[] {
  // Its pods cannot start without a network, and the status already asks for one.
  if (!facts.host.hasCni) return [];
  // A move takes the DNS Service's address away for a moment, and this step would give it another.
  if (appState.serviceRange?.change?.stage === 'services') return [];
  const apply = facts.origin.inherited ? applyInheritedDns : applyDns;
  const step: ControlPlaneStep = {
    name: 'dns',
    inputs: [settings.builtInDns, settings.imageRegistry],
    after,
    everySeconds: RECHECK_SECONDS,
    unshared: true,
    run: (context) => apply(context, identity, settings),
  };
  return [step];
}

export function addonsPart(input: Input, identity: ClusterIdentity): ControlPlanePart {
  const leaders = input.unit.leader ? [...cloudSteps(input, identity, after), ...dnsSteps(input, identity)] : [];
  return {
    steps: [...cloudTrialSteps(input, identity), ...leaders],
    restartsOnShared: cloudControllerNames(input, identity),
  };
}
