// Takes the cluster's identity out of one model, and into another.
import { blocked, isStop, refuse, type Context, type SecretContent, type Stop } from 'charmkit';
import type { ControlPlane } from '../declaration.js';
import { IDENTITY_LABEL } from '../identity.js';
import { exportable } from '../rotation/snapshots.js';
import type { ControlPlanePart, Input } from '../types.js';
import { cleanPassphrase, openIdentity, sealIdentity } from './sealed-identity.js';

const LEAST_PASSPHRASE = 12;
/** Marks the identity of a cluster that was founded to be restored. */
const IMPORTED = 'imported';

type SecretOption = 'backup-secret' | 'restore-secret';

function readKeys(
  { config, secrets, unit }: Context<ControlPlane>,
  option: SecretOption,
  keys: string[],
): string[] | Stop {
  const uri = config[option] ?? '';
  const refusal = (rule: string, remedy: string): Stop => refuse({ option, value: uri, rule, remedy });
  const content = secrets.latest(uri);
  if (!content) return refusal('this application cannot read it', `run: juju grant-secret ${uri} ${unit.application}`);
  const missing = keys.find((key) => !content[key]?.trim());
  if (missing) return refusal(`it has no key named ${missing}`, 'give it one with juju update-secret');
  return keys.map((key) => content[key] ?? '');
}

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

/** The identity to found the cluster with, if the operator gave one and the cluster has none yet. */
export function observeImport(context: Context<ControlPlane>): SecretContent | Stop | undefined {
  const value = context.config['restore-secret'];
  if (value === undefined || !context.unit.leader || context.secretUri(IDENTITY_LABEL)) return undefined;
  const values = readKeys(context, 'restore-secret', ['identity', 'passphrase']);
  if (isStop(values)) return values;
  const [identity = '', passphrase = ''] = values;
  const content = openIdentity(identity, passphrase);
  if (!isStop(content)) return { ...content, [IMPORTED]: 'true' };
  const remedy = 'give it what export-identity gave, and the passphrase of that time, with juju update-secret';
  return refuse({ option: 'restore-secret', value, rule: content.message, remedy });
}

export const wasImported = ({ secrets }: Context<ControlPlane>): boolean =>
  secrets.owned(IDENTITY_LABEL)?.[IMPORTED] !== undefined;

/** Takes the place of the part that makes a new identity. */
export function importPart({ facts: { backup } }: Input): ControlPlanePart | undefined {
  const { importing } = backup;
  if (!importing) return undefined;
  // Granting a secret fires no hook.
  if (isStop(importing)) return { blocked: [importing.message], waiting: ['waiting for an identity'], wakeAfter: 15 };
  return { secrets: [{ label: IDENTITY_LABEL, content: () => importing }] };
}
