// Makes, changes and removes secrets as the plan says. The leader does so for the application, and each unit for itself.
import type { Databag } from '../juju/tools.js';
import { checkContent } from '../plan/check-secrets.js';
import { digest } from '../plan/digest.js';
import { ROTATION_HOURS, type SecretPlan } from '../plan/plan.js';
import { UNSURE } from '../workload/journal-format.js';
import type { Reconciliation } from './reconciliation.js';
import { reconcileGrants } from './secret-grants.js';
import type { Owner, Register } from './secrets.js';
import { PEER_KEYS, type OwnedSecret } from './stored.js';

async function ensure(run: Reconciliation, plan: SecretPlan): Promise<OwnedSecret | undefined> {
  const { label, formerLabel, content, owner } = plan;
  const { tools, secrets } = run.session;
  const known = secrets.register(owner)[label];
  const wanted = typeof content === 'function' ? undefined : digest([label, content]);
  if (known && (wanted === undefined || (known.digest === wanted && !run.distrust))) return known;

  const existing = tools.secretInfo({ label }) ?? (formerLabel ? tools.secretInfo({ label: formerLabel }) : undefined);
  const same = existing && known?.uri.endsWith(existing.id) ? known : undefined;
  const found = existing && { uri: `secret:${existing.id}`, grants: [], ...same, digest: wanted };
  if (found && typeof content === 'function') return found;
  // Juju refuses a new secret to an application that is being removed, and no hook tool tells of that.
  const risk = found ? 'checked' : 'racy';
  if (run.guard.ask(`store the secret ${label}`, risk) !== 'go') return found && { ...found, digest: UNSURE };

  // A secret that must not outlast its plan or its relation is noted, in case this hook's other writes are lost.
  run.changing(found || (wanted === undefined && !plan.relation) ? undefined : label);
  if (!found) {
    const made = typeof content === 'function' ? checkContent(label, await content()) : content;
    const uri = tools.secretAdd(made as Databag, { label, owner });
    return uri === undefined ? undefined : { uri, digest: wanted, grants: [] };
  }
  // Juju makes no revision for the same content. Reading it to compare would pin this unit to the old one.
  tools.secretSet(found.uri, content as Databag, existing?.label === label ? {} : { label });
  return found;
}

/**
 * Makes new content when it is due. Juju's own schedule is not used, since Juju 3.6 takes word of a rotation only for
 * an application's secret. See `SecretsRotated` in
 * https://github.com/juju/juju/blob/3.6/apiserver/facades/agent/secretsmanager/secrets.go
 */
async function rotate(run: Reconciliation, plan: SecretPlan, secret: OwnedSecret): Promise<OwnedSecret> {
  const { tools, machine, secrets } = run.session;
  const { label, content } = plan;
  const { uri, rotated } = secret;
  if (!plan.rotate || typeof content !== 'function') return { ...secret, rotated: undefined };
  const at = machine.now();
  if (rotated && Math.abs(at - rotated.at) < ROTATION_HOURS[plan.rotate] * 3600_000) return secret;
  // Clients would get the new content at once, and the services only after the pause.
  if (rotated && run.paused) return secret;
  const revision = tools.secretInfo({ uri })?.revision;
  if (revision === undefined) return secret;
  // Juju may have kept the new content of a hook whose other writes it dropped.
  if (revision !== rotated?.revision) return { ...secret, rotated: { at, revision } };
  if (run.guard.ask(`rotate the secret ${label}`, 'checked') !== 'go') return secret;

  run.changing();
  tools.secretSet(uri, checkContent(label, await content(secrets.owned(label))));
  return { ...secret, rotated: { at, revision: revision + 1 } };
}

/** Tells whether it is gone. */
function remove({ session, guard, changing }: Reconciliation, label: string, { uri }: OwnedSecret): boolean {
  if (!session.tools.secretInfo({ uri })) return true;
  if (guard.ask(`remove the secret ${label}`, 'checked') !== 'go') return false;
  changing();
  session.tools.secretRemove(uri);
  return true;
}

function store({ session }: Reconciliation, owner: Owner, secrets: Register['secrets']): void {
  const isEmpty = Object.keys(secrets).length === 0;
  const peer = session.peer();
  if (owner === 'unit') {
    session.store.framework.secrets = isEmpty ? undefined : secrets;
    // The plan sees a secret only once it is committed, and unit state brings no hook.
    if (digest(secrets) !== digest(session.secrets.register(owner))) session.wake(1);
  } else if (peer && (!isEmpty || PEER_KEYS.secrets in peer.app())) {
    peer.putJson('app', PEER_KEYS.secrets, { version: 1, secrets } satisfies Register);
  }
}

/** Gives the owner's register as it will be once this hook is committed. */
export async function reconcileSecrets(
  run: Reconciliation,
  owner: Owner,
  all: readonly SecretPlan[],
): Promise<Register['secrets']> {
  const { session } = run;
  if (owner === 'application' && !session.peer()) return {};
  const hasEnded = (relation: string | undefined): boolean => relation !== undefined && !session.bagsById(relation);
  const plans = all.filter((plan) => (plan.owner ?? 'application') === owner && !hasEnded(plan.relation));
  const secrets = { ...session.secrets.register(owner) };
  for (const plan of plans) {
    const secret = await ensure(run, plan);
    if (!secret) delete secrets[plan.label];
    else
      secrets[plan.label] = { ...reconcileGrants(run, plan, await rotate(run, plan, secret)), relation: plan.relation };
  }
  const planned = new Set(plans.map(({ label }) => label));
  // A lost commit may have left a secret that the register does not have.
  for (const label of run.madeEarlier) {
    const stray = label in secrets ? undefined : session.tools.secretInfo({ label });
    if (stray?.owner === owner) secrets[label] = { uri: `secret:${stray.id}`, digest: UNSURE, grants: [] };
  }
  for (const [label, secret] of Object.entries(secrets)) {
    const isUnwanted = hasEnded(secret.relation) || (run.complete && secret.digest !== undefined);
    if (isUnwanted && !planned.has(label) && remove(run, label, secret)) delete secrets[label];
  }
  store(run, owner, secrets);
  return secrets;
}
