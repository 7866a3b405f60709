// The data platform's way with credentials, which `s3` and its databases share. The requirer lists the keys that it
// wants in Juju secrets. The provider sorts those into groups, and names each group's secret in `secret-GROUP`.
import { schema, type SecretPlan, type Secrets } from '../index.js';

export const secretUriSchema = schema.string({ pattern: '^secret:(//[0-9a-f-]{36}/)?[0-9a-z]{20}$' });

export type Texts = Record<string, string | undefined>;

/** The content of all these secrets together. Undefined while one of them cannot be read. */
export function readSecrets(secrets: Secrets, uris: readonly string[]): Texts | undefined {
  const contents = uris.map((uri) => secrets.latest(uri));
  return contents.includes(undefined) ? undefined : (Object.assign({}, ...contents) as Texts);
}

interface Sharing {
  relation: string;
  /** Tells apart several requests on one relation. */
  request?: string;
  /** The keys that the requirer wants in secrets. An older one lists none. */
  requested: readonly string[];
  /** The group of each key. Any other key is in `extra`. */
  groups?: Record<string, string>;
  secretUri(label: string): string | undefined;
}

/** Sorts values into secrets and a bag. There is no bag until Juju has committed each secret. */
export function shareValues(values: Texts, sharing: Sharing): { secrets: SecretPlan[]; bag?: Texts } {
  const { relation, request, requested, groups, secretUri } = sharing;
  const bag: Texts = {};
  const contents: Record<string, Record<string, string>> = {};
  for (const [key, value] of Object.entries(values)) {
    if (!value) continue;
    if (requested.includes(key)) (contents[groups?.[key] ?? 'extra'] ??= {})[key] = value;
    else bag[key] = value;
  }
  const secrets = Object.entries(contents).map(([group, content]) => {
    const label = [relation, request, group].filter(Boolean).join(' ');
    bag[`secret-${group}`] = secretUri(label);
    return { label, content, relation };
  });
  return { secrets, bag: Object.values(bag).includes(undefined) ? undefined : bag };
}
