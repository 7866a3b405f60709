import { defineInterface, field, schema } from '../index.js';
import { openObject } from './part.js';
import { secretUriSchema } from './secret-groups.js';

const text = field.text();
const secretText = field.text(schema.string(), { secret: true });
const secretUri = field.text(secretUriSchema);
const optionalText = schema.optional(schema.nullable(schema.string()));

/** Version 1 lists several requests, and their answers, under `requests`. */
const requestSchema = openObject({
  resource: schema.string(),
  'request-id': schema.string({ pattern: '^[\\w-]{1,64}$' }),
  salt: optionalText,
  'extra-user-roles': optionalText,
  'entity-type': optionalText,
});

const sides = {
  requirer: {
    app: {
      version: text,
      requests: field.json(schema.array(requestSchema, { maxItems: 100 })),
      database: text,
      'extra-user-roles': text,
      'entity-type': text,
      'requested-secrets': field.json(schema.array(schema.string())),
    },
  },
  provider: {
    app: {
      /** `v1`, or in version 0 the server's own version. */
      version: text,
      requests: field.json(schema.array(schema.record(schema.unknown()))),
      /** The requests that were seen, by id. The Python library takes no answer without it. */
      data: field.json(schema.record(schema.unknown())),
      status: field.json(
        schema.array(openObject({ code: schema.integer(), message: schema.string(), resolution: schema.string() })),
      ),
      database: text,
      endpoints: text,
      'read-only-endpoints': text,
      'secret-user': secretUri,
      'secret-tls': secretUri,
      username: text,
      password: secretText,
      uris: secretText,
      tls: text,
      'tls-ca': text,
      subordinated: text,
    },
    unit: { state: text },
  },
};

export type DatabaseInterface = typeof sides & { name: string };

/**
 * The data platform's database interface, in its versions 0 and 1. Each kind of server has its own name for it.
 *
 * @example
 * requires: { db: { interface: database('postgresql_client'), limit: 1 } }
 */
export function database(name = 'database'): DatabaseInterface {
  return defineInterface({ name, ...sides });
}

/** The keys that go in Juju secrets, each with the group whose secret has it. */
export const SECRET_GROUPS: Record<string, string> = {
  username: 'user',
  password: 'user',
  uris: 'user',
  tls: 'tls',
  'tls-ca': 'tls',
};
