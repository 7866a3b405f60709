// Reads the secrets by which an operator takes the cluster's identity from one model to another.
import { isStop, refuse, type Context, type SecretContent, type Stop } from 'charmkit';
import type { ControlPlane } from '../declaration.js';
import { IDENTITY_LABEL } from '../identity.js';
import { openIdentity } from './sealed-identity.js';

/** Marks the identity of a cluster that was founded to be restored. */
const IMPORTED = 'imported';

type SecretOption = 'backup-secret' | 'restore-secret';

export function readKeys(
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
