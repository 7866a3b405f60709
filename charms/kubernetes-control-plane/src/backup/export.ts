import { blocked, isStop, refuse, type Context, type Stop } from 'charmkit';
import type { ControlPlane } from '../declaration.js';
import { IDENTITY_LABEL } from '../identity.js';
import { exportable } from '../rotation/snapshots.js';
import { readKeys } from './identity-transfer.js';
import { cleanPassphrase, sealIdentity } from './sealed-identity.js';

const LEAST_PASSPHRASE = 12;

/** Every key of the identity's secret goes along, so that a key that is added later cannot be forgotten here. */
export function exportIdentity(context: Context<ControlPlane>, clusterName: string): string | Stop {
  const { config, secrets, unit } = context;
  const value = config['backup-secret'];
  if (value === undefined) {
    const remedy = `put a passphrase in a secret, grant it, and run: juju config ${unit.application} backup-secret=URI`;
    return blocked(`backup-secret is not set; ${remedy}`);
  }
  const values = readKeys(context, 'backup-secret', ['passphrase']);
  if (isStop(values)) return values;
  const [passphrase = ''] = values;
  if (cleanPassphrase(passphrase).length < LEAST_PASSPHRASE) {
    const rule = `its passphrase needs at least ${LEAST_PASSPHRASE} characters`;
    return refuse({ option: 'backup-secret', value, rule, remedy: 'give it a longer one with juju update-secret' });
  }
  const content = secrets.owned(IDENTITY_LABEL);
  if (!content) return blocked('the cluster is not set up yet; see juju status');
  // A name that was derived from the model would be another in the new one.
  return sealIdentity({ ...exportable(content, context.appState.rotation), 'cluster-name': clusterName }, passphrase);
}
