import { defineCharm } from '../../../lib/index.js';
import { removeRecords } from '../../../lib/kubernetes/records.js';
import { workerSkew } from '../../../lib/kubernetes/upgrade/skew.js';
import { sharedNetwork, sharedSettings } from '../../../lib/node/azure.js';
import { explainFlagsOf } from '../../../lib/node/plan.js';
import { withTakeOver } from '../../../lib/node/take-over/charm.js';
import { upgrade } from '../../../lib/node/upgrade/action.js';
import { declaration } from './declaration.js';
import { observe } from './facts.js';
import { plan } from './plan.js';
import { settings } from './settings.js';
import { takeOver } from './take-over.js';

const charm = defineCharm({
  ...declaration,
  observe,
  settings,
  plan,
  rollout: {
    peer: 'coordinator',
    batches: true,
    follows: 'kube-control',
    reportsTo: 'azure',
    shared: sharedSettings,
    mustMatch: sharedNetwork,
  },
  on: { remove: ({ machine }) => removeRecords(machine) },
  explain: { 'show-config': (context) => explainFlagsOf(context, plan) },
  run: {
    upgrade(context, params) {
      const { apiServers } = context.facts.controlPlane;
      return upgrade(context, { settings, plan, apiServers, skew: workerSkew }, params);
    },
  },
});

export default withTakeOver(takeOver, charm);
