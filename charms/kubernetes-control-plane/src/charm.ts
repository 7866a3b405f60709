import { defineCharm } from 'charmkit';
import { unpackCniResource } from '../../shared/kube-node/cni-resource.js';
import { SOAK_SECONDS } from '../../shared/kubernetes/harm/comparison.js';
import { removeRecords } from '../../shared/kubernetes/records.js';
import { sharedNetwork, sharedSettings } from '../../shared/kube-node/azure.js';
import { explainFlagsOf } from '../../shared/kube-node/plan.js';
import { afterAdoption, ownSettings } from '../../shared/migration/unadopted.js';
import { unsupportedHandlers } from '../../shared/migration/unsupported.js';
import { getKubeconfig } from './actions/kubeconfig.js';
import { namespaceActions } from './actions/namespaces.js';
import { restart } from './actions/restart.js';
import { upgradeControlPlane } from './actions/upgrade.js';
import { userActions } from './actions/users.js';
import { explainFrontends } from './addons/frontends.js';
import { exportIdentityAction, listSnapshots, snapshot } from './backup/actions.js';
import { declaration } from './declaration.js';
import { depart } from './departure.js';
import { plan } from './plan.js';
import { notePublicAddress } from './public-address.js';
import { restore } from './restore/action.js';
import { rotate } from './rotation/action.js';
import { migrateServiceCidr } from './service-range/action.js';
import { takeOver } from './take-over/spec.js';
import { unsupported } from './take-over/unsupported.js';

export default defineCharm({
  ...declaration,
  observe: takeOver.observe,
  settings: takeOver.settings,
  inherited: takeOver.inherited,
  plan: takeOver.plan,
  rollout: {
    peer: 'peer',
    leads: 'kube-control',
    soak: SOAK_SECONDS,
    reportsTo: 'azure',
    shared: (settings) => sharedSettings(ownSettings(settings)),
    mustMatch: (settings) => sharedNetwork(ownSettings(settings)),
  },
  on: {
    async install(context) {
      await unpackCniResource(context);
      notePublicAddress(context);
    },
    'upgrade-charm': takeOver.onUpgradeCharm,
    'config-changed': notePublicAddress,
    stop: depart,
    remove: ({ machine }) => removeRecords(machine),
  },
  explain: {
    'show-config': (context) =>
      explainFlagsOf(
        { ...context, settings: ownSettings(context.settings), agreed: ownSettings(context.agreed) },
        plan,
      ),
    'rollout-status': explainFrontends,
  },
  run: {
    adopt: takeOver.adopt,
    ...unsupportedHandlers(unsupported),
    upgrade: afterAdoption(upgradeControlPlane),
    ...userActions,
    ...namespaceActions,
    restart,
    snapshot: afterAdoption(snapshot),
    'list-snapshots': afterAdoption(listSnapshots),
    'export-identity': afterAdoption(exportIdentityAction),
    restore: afterAdoption(restore),
    'migrate-service-cidr': afterAdoption(migrateServiceCidr),
    rotate: afterAdoption(rotate),
    'get-kubeconfig': getKubeconfig,
  },
});
