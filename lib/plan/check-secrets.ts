import { checkKeys, checkKnown, keysOf, Mistake } from './mistake.js';
import { ROTATION_HOURS, type SecretContent, type SecretPlan } from './plan.js';

const SECRET_KEYS = keysOf<SecretPlan>({
  ...{ label: true, formerLabel: true, content: true, grants: true },
  ...{ owner: true, rotate: true, relation: true },
});
/** https://github.com/juju/juju/blob/v3.6-rc1/core/secrets/createsecret.go */
const CONTENT_KEY = /^[a-z](-?[a-z0-9]){2,}(#base64)?$/;

/** Gives the content back, if Juju would take it. */
export function checkContent(label: string, content: SecretContent): SecretContent {
  const keys = Object.keys(content).filter((key) => content[key] !== undefined);
  if (keys.length === 0) throw new Mistake(`the secret ${label} has no content; leave it out until it has`);
  const bad = keys.find((key) => !CONTENT_KEY.test(key));
  if (bad === undefined) return content;
  const rule = 'three or more lower-case letters and digits, with single dashes between them';
  throw new Mistake(`the secret ${label} has the key ${bad}, but Juju takes only ${rule}`);
}

export function checkSecret(secret: SecretPlan, isLeader: () => boolean): void {
  const { label, owner, relation, rotate, content, grants = [] } = secret;
  checkKeys(`the secret ${label}`, secret, SECRET_KEYS);
  for (const grant of grants) checkKeys(`a grant of ${label}`, grant, ['relation', 'unit']);
  if (owner) checkKnown(owner, ['application', 'unit'], () => `the secret ${label} has an unknown owner: ${owner}`);
  if (relation !== undefined && !/:\d+$/.test(relation))
    throw new Mistake(
      `the secret ${label} has the relation ${relation}, which is no id; give a relation's id, such as db:5`,
    );
  if (rotate)
    checkKnown(rotate, Object.keys(ROTATION_HOURS), () => `the secret ${label} has an unknown rotate: ${rotate}`);
  if (typeof content === 'function') return;
  if (rotate) throw new Mistake(`the secret ${label} has rotate, so its content must be a function`);
  // Only the leader writes the application's secrets, so the other units need not know their content.
  if (owner === 'unit' || isLeader()) checkContent(label, content);
}
