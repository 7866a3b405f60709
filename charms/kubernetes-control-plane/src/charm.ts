import { defineCharm } from 'charmkit';
import { removeRecords } from '../../shared/kubernetes/records.js';
import { sharedNetwork, sharedSettings } from '../../shared/kube-node/azure.js';
import { explainFlagsOf } from '../../shared/kube-node/plan.js';
import { withTakeOver } from '../../shared/migration/charm.js';
import { getKubeconfig } from './actions/kubeconfig.js';
import { namespaceActions } from './actions/namespaces.js';
import { restart } from './actions/restart.js';
import { userActions } from './actions/users.js';
import { explainFrontends } from './addons/frontends.js';
import { declaration } from './declaration.js';
import { leaveEtcd } from './etcd/leave.js';
import { observe } from './facts.js';
import { plan } from './plan.js';
import { notePublicAddress } from './public-address.js';
import { migrateServiceCidr } from './service-range/action.js';
import { settings } from './settings.js';
import { takeOver } from './take-over/role.js';
import { upgradeControlPlane } from './upgrade.js';

const charm = defineCharm({
  ...declaration,
  observe,
  settings,
  plan,
  rollout: {
    peer: 'peer',
    leads: 'kube-control',
    reportsTo: 'azure',
    shared: sharedSettings,
    mustMatch: sharedNetwork,
  },
  on: {
    install: notePublicAddress,
    'config-changed': notePublicAddress,
    stop: leaveEtcd,
    remove: ({ machine }) => removeRecords(machine),
  },
  explain: { 'show-config': (context) => explainFlagsOf(context, plan), 'rollout-status': explainFrontends },
  run: {
    upgrade: (context, params) => upgradeControlPlane(context, { settings, plan }, params),
    ...userActions,
    ...namespaceActions,
    restart,
    'migrate-service-cidr': migrateServiceCidr,
    'get-kubeconfig': getKubeconfig,
  },
});

export default withTakeOver(takeOver, charm);
