// Who may read a secret that the application or the unit owns.
import { endpointOf, isFromAnotherModel } from '../juju/names.js';
import { grantsOf, type Publication, type SecretPlan } from '../plan/plan.js';
import type { Reconciliation } from './reconciliation.js';
import type { Owner, Register } from './secrets.js';
import type { Session } from './session.js';
import type { OwnedSecret } from './stored.js';

type Grant = NonNullable<SecretPlan['grants']>[number];

const keyOf = ({ relation, unit }: Grant): string => (unit ? `${relation} ${unit}` : relation);

function grantOf(key: string): Grant {
  const [relation = '', unit] = key.split(' ');
  return { relation, unit };
}

export const secretId = (uri: string): string => uri.replace(/^.*[:/]/, '');

/** The unit or application that a grant is for. Undefined once its relation is gone, and the grant with it. */
function readerOf(session: Session, { relation, unit }: Grant): string | undefined {
  const bags = session.bagsById(relation);
  return bags && (unit ?? (bags.application() || undefined));
}

/** `goal-state` lists no unit of another model, so one that it lacks is gone only if its application is listed. */
function isLeaving(session: Session, { relation, unit }: Grant): boolean {
  if (!unit) return false;
  const { units, relations } = session.goalState();
  const application = session.bagsById(relation)?.application() ?? '';
  const isPeer = application === session.hook.application;
  const listed = isPeer ? units : (relations[endpointOf(relation)] ?? {});
  return unit in listed ? listed[unit]?.status === 'dying' : isPeer || application in listed;
}

/** Revokes what the plan leaves out, and gives the grants that stay for now. */
function revoke(run: Reconciliation, label: string, secret: OwnedSecret, wanted: string[]): string[] {
  const { session, guard } = run;
  const unwanted = [...secret.grants, ...Object.keys(secret.ungranted ?? {})].filter((key) => !wanted.includes(key));
  if (!run.complete || unwanted.length === 0) return unwanted;
  if (!session.tools.secretInfo({ uri: secret.uri })) return [];

  const staying = secret.grants.filter((key) => wanted.includes(key)).map((key) => readerOf(session, grantOf(key)));
  return unwanted.filter((key) => {
    const grant = grantOf(key);
    const reader = readerOf(session, grant);
    // Juju revokes by reader, whichever relation is named.
    if (reader === undefined || staying.includes(reader)) return false;
    if (guard.ask(`take the secret ${label} from ${reader}`, 'checked') !== 'go') return true;
    run.changing();
    run.revokedFrom.add(label);
    session.tools.secretRevoke(secret.uri, grant.relation, grant.unit);
    return false;
  });
}

export function reconcileGrants(run: Reconciliation, plan: SecretPlan, secret: OwnedSecret): OwnedSecret {
  const [{ label }, grants] = [plan, grantsOf(plan)];
  const { session, guard } = run;
  const wanted = grants.map(keyOf);
  const staying = revoke(run, label, secret, wanted);
  const kept = (key: string): boolean => wanted.includes(key) || staying.includes(key);
  const granted = secret.grants.filter((key) => (run.distrust ? staying.includes(key) : kept(key)));
  const ungranted = Object.fromEntries(Object.entries(secret.ungranted ?? {}).filter(([key]) => staying.includes(key)));
  const grantedThrough = new Set<string>();
  let { uri } = secret;

  function attempt(grant: Grant): 'granted' | 'pending' | 'withheld' {
    const reader = readerOf(session, grant);
    if (reader === undefined || isLeaving(session, grant)) return 'withheld';
    // Juju gives a reader one grant, and refuses a second through another relation.
    if (granted.some((key) => readerOf(session, grantOf(key)) === reader)) return 'withheld';
    // Another model finds a secret only by a URI that names this one.
    if (isFromAnotherModel(reader)) uri = `secret://${session.juju.env.JUJU_MODEL_UUID}/${secretId(uri)}`;
    const write = `grant the secret ${label} to ${reader}`;
    // Juju makes a commit's grants before its revocations, and keeps only its last grant through each relation.
    const mustWait = run.revokedFrom.has(label) || grantedThrough.has(grant.relation);
    const permission = mustWait ? guard.postpone(write) : guard.ask(write, 'racy');
    if (permission === 'go') grantedThrough.add(grant.relation);
    if (permission === 'later') return 'pending';
    return permission === 'go' && session.tools.secretGrant(uri, grant.relation, grant.unit) ? 'granted' : 'withheld';
  }

  for (const grant of grants) {
    if (granted.includes(keyOf(grant))) continue;
    const state = attempt(grant);
    if (state === 'granted') granted.push(keyOf(grant));
    else ungranted[keyOf(grant)] = state;
  }
  return { ...secret, uri, grants: granted, ungranted: Object.keys(ungranted).length > 0 ? ungranted : undefined };
}

/** A grant fires no hook, so a bag that names a secret is sent only once its readers can read that secret. */
export function awaitsGrant(
  { relation, unit, app }: Publication,
  plans: readonly SecretPlan[],
  register: (owner?: Owner) => Register['secrets'],
): boolean {
  return plans.some((plan) => {
    const wanted = grantsOf(plan)
      .filter((grant) => grant.relation === relation)
      .map(keyOf);
    const secret = wanted.length > 0 ? register(plan.owner)[plan.label] : undefined;
    if (!secret || wanted.every((key) => secret.grants.includes(key) || secret.ungranted?.[key] === 'withheld'))
      return false;
    return [...Object.values(unit ?? {}), ...Object.values(app ?? {})].some((text) =>
      text.includes(secretId(secret.uri)),
    );
  });
}
