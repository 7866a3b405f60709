import { defineCharm, type ActionResults, type HandlerContext, type Stop } from 'charmkit';
import { unpackCniResource } from '../../shared/kube-node/cni-resource.js';
import { SOAK_SECONDS } from '../../shared/kubernetes/harm/comparison.js';
import { removeRecords } from '../../shared/kubernetes/records.js';
import { workerSkew } from '../../shared/kubernetes/upgrade/skew.js';
import { sharedNetwork, sharedSettings } from '../../shared/kube-node/azure.js';
import { explainFlagsOf } from '../../shared/kube-node/plan.js';
import { upgrade, type UpgradeParams } from '../../shared/kube-node/upgrade/action.js';
import { afterAdoption, ownSettings } from '../../shared/migration/unadopted.js';
import { unsupportedHandlers } from '../../shared/migration/unsupported.js';
import { declaration, type Worker } from './declaration.js';
import type { Facts } from './facts.js';
import { drainHandlers } from './leave.js';
import { pause, resume } from './pause.js';
import { plan } from './plan.js';
import { settings, type Settings } from './settings.js';
import { takeOver } from './take-over.js';
import { unsupported } from './unsupported.js';

function upgradeWorker(
  context: HandlerContext<Worker, Facts, Settings>,
  params: UpgradeParams,
): Promise<ActionResults | Stop> {
  const { apiServers } = context.facts.controlPlane;
  return upgrade<Worker, Facts, Settings>(context, { settings, plan, apiServers, skew: workerSkew }, params);
}

export default defineCharm({
  ...declaration,
  observe: takeOver.observe,
  settings: takeOver.settings,
  inherited: takeOver.inherited,
  plan: takeOver.plan,
  rollout: {
    peer: 'coordinator',
    batches: true,
    soak: SOAK_SECONDS,
    follows: 'kube-control',
    reportsTo: 'azure',
    shared: (applied) => sharedSettings(ownSettings(applied)),
    mustMatch: (applied) => sharedNetwork(ownSettings(applied)),
  },
  on: {
    install: unpackCniResource,
    'upgrade-charm': takeOver.onUpgradeCharm,
    ...drainHandlers,
    remove: ({ machine }) => removeRecords(machine),
  },
  explain: {
    'show-config': (context) =>
      explainFlagsOf(
        { ...context, settings: ownSettings(context.settings), agreed: ownSettings(context.agreed) },
        plan,
      ),
  },
  run: {
    adopt: takeOver.adopt,
    ...unsupportedHandlers(unsupported),
    upgrade: afterAdoption(upgradeWorker),
    pause: afterAdoption(pause),
    resume: afterAdoption(resume),
  },
});
