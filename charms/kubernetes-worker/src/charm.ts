import { defineCharm } from 'charmkit';
import { removeRecords } from '../../shared/kubernetes/records.js';
import { workerSkew } from '../../shared/kubernetes/upgrade/skew.js';
import { sharedNetwork, sharedSettings } from '../../shared/kube-node/azure.js';
import { explainFlagsOf } from '../../shared/kube-node/plan.js';
import { withTakeOver } from '../../shared/migration/charm.js';
import { upgrade } from '../../shared/kube-node/upgrade/action.js';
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
