// The server's side of the database interface: who asks, their passwords, and what they are told.
import { createHmac, randomBytes } from 'node:crypto';
import { digest } from '../index.js';
import { SECRET_GROUPS, type DatabaseInterface } from './database.js';
import { joinParts, numberOf, type PartContext, type PartPlan, type PartView, type RelationAs } from './part.js';
import { shareValues, type Texts } from './secret-groups.js';

type ClientRelation = RelationAs<DatabaseInterface, 'provider'>;

/** A client's text ends up in commands and files, so by default it must be a plain word. */
const PLAIN_NAME = /^\w[\w.-]{0,62}$/;

/** One request, and the user that the server should have for it. */
export interface DatabaseClient {
  application: string;
  /** The database that it asks for. */
  name: string;
  /** The further roles that it asks for, unchecked. */
  roles: string[];
  username: string;
  password: string;
}

/** What clients are told. */
export interface DatabaseOffer {
  /** Each is `HOST:PORT`. */
  endpoints: readonly string[];
  readOnlyEndpoints?: readonly string[];
  /** The CA to trust, as PEM. With it, clients use TLS. */
  ca?: string;
  version?: string;
  /** A connection string. */
  uris?(client: DatabaseClient): string;
  /** Whether the server has this user yet. Until then, the client is told nothing new. */
  ready?(client: DatabaseClient): boolean;
  /** The same, by this unit's steps and services that must be done first. */
  after?: readonly string[];
}

interface Request {
  /** Version 0 has none. */
  id?: string;
  salt?: string;
  name: string;
  roles: string;
  entity?: string | null;
}

type Served = Request & { client: DatabaseClient };

function requestsOn({ app: { data } }: ClientRelation): Request[] {
  if (data.version !== 'v1') {
    const { database: name, 'extra-user-roles': roles = '', 'entity-type': entity } = data;
    return name === undefined ? [] : [{ name, roles, entity }];
  }
  const byId = new Map((data.requests ?? []).map((each) => [each['request-id'], each]));
  return [...byId].map(([id, each]) => ({
    id,
    salt: each.salt ?? undefined,
    name: each.resource,
    roles: each['extra-user-roles'] ?? '',
    entity: each['entity-type'],
  }));
}

function objectionTo({ name, entity }: Request, names: RegExp): string | undefined {
  if (entity) return 'asks for a role of its own, but only databases are offered';
  if (name.search(names) >= 0) return undefined;
  return `asks for the database ${JSON.stringify(name.slice(0, 80))}, but a name must match ${names.source}`;
}

/** Passwords come from one seed, so each unit knows all of them by reading one secret. */
function clientOf(relation: ClientRelation, { id, name, roles }: Request, seed: string): DatabaseClient {
  const username = `relation-${numberOf(relation)}${id ? `-${digest(id).slice(0, 8)}` : ''}`;
  const password = createHmac('sha256', seed).update(username).digest('hex').slice(0, 32);
  return { application: relation.application, name, roles: roles.split(/[\s,]+/).filter(Boolean), username, password };
}

function valuesFor(client: DatabaseClient, offer: DatabaseOffer): Texts {
  return {
    username: client.username,
    password: client.password,
    uris: offer.uris?.(client),
    endpoints: offer.endpoints.join(','),
    'read-only-endpoints': offer.readOnlyEndpoints?.join(','),
    version: offer.version,
    'tls-ca': offer.ca,
  };
}

function answer(
  relation: ClientRelation,
  served: readonly Served[],
  offer: DatabaseOffer,
  secretUri: PartView<never, never>['secretUri'],
): PartPlan {
  const isNew = relation.app.data.version === 'v1';
  const requested = Object.keys(SECRET_GROUPS).filter(
    (key) => isNew || relation.app.data['requested-secrets']?.includes(key),
  );
  // Clients of version 0 compare with Python's way to print it, and those of version 1 parse it as JSON.
  const tls = isNew ? String(!!offer.ca) : offer.ca ? 'True' : 'False';
  const shares = served.map(({ id, client }) =>
    shareValues(
      { ...valuesFor(client, offer), tls },
      { relation: relation.id, request: id, requested, groups: SECRET_GROUPS, secretUri },
    ),
  );
  const secrets = shares.flatMap((each) => each.secrets);
  const isReady = offer.endpoints.length > 0 && served.every(({ client }) => offer.ready?.(client) ?? true);
  if (!isReady || shares.some(({ bag }) => !bag)) return { secrets };

  const seen = served.map(({ id, name, salt }) => ({ 'request-id': id, resource: name, salt }));
  const app = isNew
    ? {
        version: 'v1',
        requests: seen.map((request, index) => ({ ...request, ...shares[index]?.bag })),
        data: Object.fromEntries(seen.map((request) => [String(request['request-id']), request])),
      }
    : { ...shares[0]?.bag, database: served[0]?.name };
  return { secrets, publish: [relation.publish({ app }, { after: offer.after })] };
}

/**
 * Gives each client of a database a user and a password. Call it in `observe`.
 * Every unit sees the same `clients`, and should make its server have those users and no others.
 * `plan` takes what to tell them, and keeps their credentials in Juju secrets that end with the relation.
 * A request whose name does not match `names` is left out, and named in the status. Default: a word of 63 at most.
 *
 * @example
 * observe: (context) => ({ db: provideDatabase(context, 'database') }),
 * plan: ({ facts: { db } }) =>
 *   combine({ steps: [makeUsers(db.clients)] }, db.plan({ endpoints: ['10.0.0.5:5432'], after: ['users'] })),
 */
export function provideDatabase<E extends string>(
  context: PartContext<E, ClientRelation>,
  endpoint: E,
  { names = PLAIN_NAME }: { names?: RegExp } = {},
): { clients: DatabaseClient[]; plan(offer: DatabaseOffer): PartPlan } {
  const relations = context.relations[endpoint];
  if (relations.length === 0) return { clients: [], plan: () => ({}) };
  const label = `${endpoint} seed`;
  const secrets = [{ label, content: () => ({ seed: randomBytes(32).toString('hex') }) }];
  const seed = context.secrets.owned(label)?.seed;
  if (!seed) return { clients: [], plan: () => ({ secrets }) };

  const blocked = relations.flatMap(({ app }) => app.problems);
  const asked = relations.map((relation) => {
    const served = requestsOn(relation).flatMap((request) => {
      const objection = objectionTo(request, names);
      if (objection) blocked.push(`${relation.application} ${objection}; change that, and relate it anew`);
      return objection ? [] : [{ ...request, client: clientOf(relation, request, seed) }];
    });
    return { relation, served };
  });
  const clients = asked.flatMap(({ served }) => served.map(({ client }) => client));
  for (const { password } of clients) context.conceal(password);

  function plan(offer: DatabaseOffer): PartPlan {
    if (!context.unit.leader) return {};
    const answers = asked.map(({ relation, served }) => answer(relation, served, offer, context.secretUri));
    return joinParts([{ secrets, blocked }, ...answers]);
  }
  return { clients, plan };
}
