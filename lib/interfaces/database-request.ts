import { SECRET_GROUPS, type DatabaseInterface } from './database.js';
import type { PartContext, PartPlan, RelationAs } from './part.js';
import { readSecrets, type Texts } from './secret-groups.js';

/** How to reach a database. */
export interface DatabaseAccess {
  name: string;
  username: string;
  password: string;
  /** Each is `HOST:PORT`, or a socket's `file://` URL. */
  endpoints: string[];
  readOnlyEndpoints: string[];
  /** A connection string, if the server gives one. It holds the password. */
  uris?: string;
  tls: boolean;
  /** The CA to trust, as PEM. */
  ca?: string;
  version?: string;
}

const listOf = (text = ''): string[] => text.split(/[\s,]+/).filter(Boolean);

/** The provider's statuses from 5000 on need an operator. */
const isFatal = ({ code }: { code: number }): boolean => code >= 5000;

/**
 * Asks for a database and a user. Call it in `observe`, and put its `plan` in the charm's.
 * The plan waits while there is a relation but no `access`. Some providers refuse a change of `name` within a relation.
 *
 * @example
 * observe: (context) => ({ db: requestDatabase(context, 'db', { name: 'shop' }) }),
 * plan: ({ facts: { db } }) => combine(db.plan, db.access ? site(db.access) : { waiting: ['no database'] }),
 */
export function requestDatabase<E extends string>(
  context: PartContext<E, RelationAs<DatabaseInterface, 'requirer'>>,
  endpoint: E,
  request: { name: string; roles?: readonly string[] },
): { access?: DatabaseAccess; plan: PartPlan } {
  const [relation] = context.relations[endpoint];
  if (!relation) return { plan: {} };
  // Providers of either version answer a request of version 0.
  const app = {
    database: request.name,
    'extra-user-roles': request.roles?.join(','),
    'requested-secrets': Object.keys(SECRET_GROUPS),
  };
  const { data, problems } = relation.app;
  const refusals = (data.status ?? []).filter(isFatal);
  const plan = {
    publish: [relation.publish({ app })],
    blocked: [...problems, ...refusals.map((each) => `${relation.application}: ${each.message}; ${each.resolution}`)],
  };

  const uris = [data['secret-user'], data['secret-tls']].filter((uri) => uri !== undefined);
  const secret = readSecrets(context.secrets, uris);
  const values = { ...data, ...secret } as Texts;
  const { username, password, tls, 'tls-ca': ca } = values;
  const endpoints = listOf(data.endpoints);
  // A subordinate, such as a connection pool, says in its unit's bag when this machine's copy runs.
  const isRunning = data.subordinated !== 'true' || relation.units.some((unit) => unit.data.state === 'ready');
  if (!secret || !username || !password || endpoints.length === 0 || !isRunning || problems.length > 0) {
    return { plan: { ...plan, waiting: [`waiting for a database from ${relation.application}`] } };
  }
  const access = {
    name: data.database ?? request.name,
    username,
    password,
    endpoints,
    readOnlyEndpoints: listOf(data['read-only-endpoints']),
    uris: values.uris,
    tls: /^(true|enabled)$/i.test(tls ?? ''),
    ca: ca?.includes('-----BEGIN') ? ca : undefined,
    version: data.version,
  };
  return { access, plan: { ...plan, acceptSecrets: uris } };
}
