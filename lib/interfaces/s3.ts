import { defineInterface, field, schema } from '../index.js';
import { joinParts, numberOf, type PartContext, type PartPlan, type PartView, type RelationAs } from './part.js';
import { readSecrets, secretUriSchema, shareValues } from './secret-groups.js';

const KEYS = ['access-key', 'secret-key'];

/** Object storage, as `s3-integrator` offers it. Version 0 has the keys in the bag, and version 1 in a Juju secret. */
export const s3 = defineInterface({
  name: 's3',
  requirer: {
    app: {
      version: field.text(),
      bucket: field.text(),
      path: field.text(),
      'requested-secrets': field.json(schema.array(schema.string())),
    },
  },
  provider: {
    app: {
      version: field.text(),
      'access-key': field.text(schema.string(), { secret: true }),
      'secret-key': field.text(schema.string(), { secret: true }),
      'secret-extra': field.text(secretUriSchema),
      endpoint: field.text(),
      bucket: field.text(),
      path: field.text(),
      region: field.text(),
      's3-uri-style': field.text(),
      's3-api-version': field.text(),
      'storage-class': field.text(),
      'tls-ca-chain': field.json(schema.array(schema.string())),
      attributes: field.json(schema.array(schema.string())),
      'delete-older-than-days': field.text(),
    },
  },
});

/** Where objects go, and the keys to put them there. Only the keys are certain to be given. */
export interface S3Storage {
  accessKey: string;
  secretKey: string;
  /** As the operator typed it, so it may lack a scheme. */
  endpoint?: string;
  bucket?: string;
  path?: string;
  region?: string;
  /** `host` or `path`. */
  uriStyle?: string;
  storageClass?: string;
  /** The certificates to trust, as PEM. */
  caChain?: string[];
}

export interface S3Request {
  bucket?: string;
  path?: string;
}

/**
 * Asks for object storage. Call it in `observe`, and put its `plan` in the charm's.
 * `storage` is undefined until the keys have come. The provider may choose another bucket or path.
 *
 * @example
 * observe: (context) => ({ backups: requestS3(context, 's3', { bucket: 'backups' }) }),
 * plan: ({ facts }) => combine(facts.backups.plan, backupJob(facts.backups.storage)),
 */
export function requestS3<E extends string>(
  context: PartContext<E, RelationAs<typeof s3, 'requirer'>>,
  endpoint: E,
  request: S3Request = {},
): { storage?: S3Storage; plan: PartPlan } {
  const [relation] = context.relations[endpoint];
  if (!relation) return { plan: {} };
  const { data, raw, problems } = relation.app;
  // A provider of version 0 answers only a request that names a bucket.
  const isOld = Object.keys(raw).length > 0 && !(Number(data.version) >= 1);
  const bucket = request.bucket || (isOld ? `relation-${numberOf(relation)}` : undefined);
  const app = { version: '1', bucket, path: request.path, 'requested-secrets': KEYS };
  const plan = { publish: [relation.publish({ app })], blocked: problems };

  const uris = data['secret-extra'] ? [data['secret-extra']] : [];
  const { 'access-key': accessKey, 'secret-key': secretKey } = { ...data, ...readSecrets(context.secrets, uris) };
  // What cannot be read is not withdrawn, so whatever runs on the earlier answer stays.
  if (problems.length > 0 || (uris.length > 0 && !secretKey))
    return { plan: { ...plan, waiting: [`waiting for storage from ${relation.application}`] } };
  if (!accessKey || !secretKey) return { plan };
  const storage = {
    accessKey,
    secretKey,
    endpoint: data.endpoint,
    bucket: data.bucket ?? request.bucket,
    path: data.path ?? request.path,
    region: data.region,
    uriStyle: data['s3-uri-style'],
    storageClass: data['storage-class'],
    caChain: data['tls-ca-chain'],
  };
  return { storage, plan: { ...plan, acceptSecrets: uris } };
}

/**
 * Answers each request for object storage. It is a part of the plan. If `answer` gives nothing, the client has nothing.
 *
 * @example
 * plan: (input) => provideS3(input, 's3', ({ bucket }) => ({ ...input.facts.account, bucket })),
 */
export function provideS3<E extends string>(
  view: PartView<E, RelationAs<typeof s3, 'provider'>>,
  endpoint: E,
  answer: (request: S3Request & { application: string }) => S3Storage | undefined,
): PartPlan {
  const plans = view.relations[endpoint].map((relation): PartPlan => {
    const { version, bucket, path, 'requested-secrets': requested = [] } = relation.app.data;
    const storage = (version ?? bucket) && answer({ application: relation.application, bucket, path });
    if (!storage) return { publish: [relation.publish({ app: { version: '1' } })] };
    const { secrets, bag } = shareValues(
      { 'access-key': storage.accessKey, 'secret-key': storage.secretKey },
      { relation: relation.id, requested, secretUri: view.secretUri },
    );
    const app = {
      ...bag,
      version: '1',
      endpoint: storage.endpoint,
      bucket: storage.bucket,
      path: storage.path,
      region: storage.region,
      's3-uri-style': storage.uriStyle,
      'storage-class': storage.storageClass,
      'tls-ca-chain': storage.caChain,
    };
    return { secrets, publish: bag ? [relation.publish({ app })] : [] };
  });
  return joinParts(plans);
}
