// The add-ons are the leader's work. They are steps outside any turn: a turn waits only for the trial of a cloud config.
import { combine } from 'charmkit';
import { serviceOf } from '../../../shared/kubernetes/components/component.js';
import type { ControlPlane } from '../declaration.js';
import type { ClusterIdentity } from '../identity.js';
import { ACCESS_READY, RECHECK_SECONDS } from '../steps.js';
import { applyInheritedDns } from '../take-over/dns.js';
import type { ControlPlanePart, ControlPlaneStep, Input } from '../types.js';
import { cloudControllerNames, cloudSteps, cloudTrialSteps } from './cloud.js';
import { applyDns } from './dns.js';
import { azureDiskPart, diskDriverNames, metricsServerPart } from './optional.js';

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
  const everyUnit = {
    steps: cloudTrialSteps(input, identity),
    restartsOnShared: [...cloudControllerNames(input, identity), ...diskDriverNames(input)],
  };
  if (!input.unit.leader) return everyUnit;
  return combine<ControlPlane>(
    everyUnit,
    { steps: [...cloudSteps(input, identity, after), ...dnsSteps(input, identity)] },
    metricsServerPart(input, identity, after),
    azureDiskPart(input, identity, after),
  );
}
