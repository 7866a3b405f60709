// The leader's work on the application's secrets: makes, changes and removes them as the plan says.
import type { Databag } from '../juju/tools.js';
import { digest } from '../plan/digest.js';
import type { SecretPlan } from '../plan/plan.js';
import { UNSURE } from '../workload/journal-format.js';
import type { Reconciliation } from './reconciliation.js';
import { reconcileGrants } from './secret-grants.js';
import type { OwnedSecret, Register } from './secrets.js';
import { PEER_KEYS } from './stored.js';

async function ensure(
  run: Reconciliation,
  { label, formerLabel, content }: SecretPlan,
): Promise<OwnedSecret | undefined> {
  const { tools, secrets } = run.session;
  const known = secrets.register()[label];
  const wanted = typeof content === 'function' ? undefined : digest([label, content]);
  if (known && (wanted === undefined || (known.digest === wanted && !run.distrust))) return known;

  const existing = tools.secretInfo({ label }) ?? (formerLabel ? tools.secretInfo({ label: formerLabel }) : undefined);
  const same = existing && known?.uri.endsWith(existing.id) ? known : undefined;
  const found = existing && { uri: `secret:${existing.id}`, grants: [], ...same, digest: wanted };
  if (found && typeof content === 'function') return found;
  // Juju refuses a new secret to an application that is being removed, and no hook tool tells of that.
  const risk = found ? 'checked' : 'racy';
  if (run.guard.ask(`store the secret ${label}`, risk) !== 'go') return found && { ...found, digest: UNSURE };

  run.changing(found || wanted === undefined ? undefined : label);
  if (!found) {
    const made = typeof content === 'function' ? await content() : content;
    const uri = tools.secretAdd(made as Databag, { label });
    return uri === undefined ? undefined : { uri, digest: wanted, grants: [] };
  }
  // Juju makes no revision for the same content. Reading it to compare would pin this unit to the old one.
  tools.secretSet(found.uri, content as Databag, existing?.label === label ? {} : { label });
  return found;
}

/** Tells whether it is gone. */
function remove({ session, guard, changing }: Reconciliation, label: string, { uri }: OwnedSecret): boolean {
  if (!session.tools.secretInfo({ uri })) return true;
  if (guard.ask(`remove the secret ${label}`, 'checked') !== 'go') return false;
  changing();
  session.tools.secretRemove(uri);
  return true;
}

/** Gives the register as it will be once this hook is committed. */
export async function reconcileSecrets(
  run: Reconciliation,
  plans: readonly SecretPlan[],
): Promise<Register['secrets']> {
  const peer = run.session.peer();
  if (!peer) return {};
  const secrets = { ...run.session.secrets.register() };
  for (const plan of plans) {
    const secret = await ensure(run, plan);
    if (secret) secrets[plan.label] = reconcileGrants(run, plan, secret);
    else delete secrets[plan.label];
  }
  const planned = new Set(plans.map(({ label }) => label));
  // A lost commit may have left a secret that the register does not have.
  for (const label of run.madeEarlier) {
    const stray = label in secrets ? undefined : run.session.tools.secretInfo({ label });
    if (stray) secrets[label] = { uri: `secret:${stray.id}`, digest: UNSURE, grants: [] };
  }
  for (const [label, secret] of Object.entries(secrets)) {
    if (run.complete && !planned.has(label) && secret.digest !== undefined && remove(run, label, secret))
      delete secrets[label];
  }
  if (Object.keys(secrets).length > 0 || PEER_KEYS.secrets in peer.app()) {
    peer.putJson('app', PEER_KEYS.secrets, { version: 1, secrets } satisfies Register);
  }
  return secrets;
}
