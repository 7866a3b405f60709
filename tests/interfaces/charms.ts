// The least charm for each part. Each shows what it has in a file.
import { combine, defineCharm, option } from 'charmkit';
import * as parts from 'charmkit/interfaces';
import type { TestModel } from 'charmkit/testing';

const about = (name: string) => ({ name, summary: name, description: name });
const text = (initial: string) => option.string({ description: 'Any.', default: initial });
const showing = (value: unknown) => ({ files: [{ path: '/etc/shown', content: JSON.stringify(value ?? null) }] });

export const shown = (model: TestModel, unit: string) => JSON.parse(model.machine(unit).readFile('/etc/shown'));

/** The files that a unit's server started with. */
export function served(model: TestModel, unit = 'site/0') {
  const read = (name: string) => model.machine(unit).process('site')?.readFile(`/etc/tls/${name}.pem`);
  return { certificate: read('certificate'), key: read('key'), ca: read('ca') };
}

export const site = defineCharm({
  ...about('site'),
  config: { host: text('site.example') },
  requires: { certificates: { interface: parts.tlsCertificates, limit: 1 } },
  observe(context) {
    const names = [context.config.host, context.binding('certificates').address];
    return parts.requestCertificate(context, 'certificates', { directory: '/etc/tls', names });
  },
  plan: ({ facts }) => combine(facts.plan, { services: [{ name: 'site', files: facts.files }] }),
});

export const authority = defineCharm({
  ...about('authority'),
  provides: { certificates: { interface: parts.tlsCertificates } },
  observe: (context) => parts.provideCertificates(context, 'certificates'),
  plan: ({ facts }) => facts.plan,
});

export const shop = defineCharm({
  ...about('shop'),
  requires: { database: { interface: parts.database(), limit: 1 } },
  observe: (context) => parts.requestDatabase(context, 'database', { name: 'shop', roles: ['admin', 'backup'] }),
  plan: ({ facts }) => combine(facts.plan, showing(facts.access)),
});

export const server = defineCharm({
  ...about('server'),
  config: { endpoint: text('10.9.0.1:6379'), ca: text('-----BEGIN one'), state: text('ready') },
  provides: { database: { interface: parts.database() } },
  observe: (context) => parts.provideDatabase(context, 'database'),
  plan: ({ facts, settings }) =>
    combine(
      showing(facts.clients),
      facts.plan({
        endpoints: [settings.endpoint],
        readOnlyEndpoints: ['10.9.0.2:6379', '10.9.0.3:6379'],
        ca: settings.ca,
        version: '7.0',
        uris: ({ username, password }) => `db://${username}:${password}@server`,
        ready: () => settings.state === 'ready',
      }),
    ),
});

export const backups = defineCharm({
  ...about('backups'),
  config: { bucket: text('wanted') },
  requires: { s3: { interface: parts.s3, limit: 1 } },
  observe: (context) => parts.requestS3(context, 's3', { bucket: context.config.bucket }),
  plan: ({ facts }) => combine(facts.plan, showing(facts.storage)),
});

export const store = defineCharm({
  ...about('store'),
  config: { key: text('first-key') },
  provides: { s3: { interface: parts.s3 } },
  plan: (input) =>
    parts.provideS3(input, 's3', ({ bucket, path }) => ({
      ...{ accessKey: 'our-access', secretKey: input.settings.key, bucket, path },
      ...{ endpoint: 'https://s3.example', caChain: ['first\n', 'second\n'] },
    })),
});

export const web = defineCharm({
  ...about('web'),
  requires: { ingress: { interface: parts.ingress, limit: 1 } },
  observe: (context) => parts.requestIngress(context, 'ingress'),
  plan: ({ facts }) => combine(facts.plan({ port: 8080, stripPrefix: true, healthPath: '/up' }), showing(facts.url)),
});

export const observed = (telemetry: parts.Telemetry) =>
  defineCharm({
    ...about('observed'),
    provides: { 'cos-agent': { interface: parts.cosAgent } },
    plan: (input) => parts.provideTelemetry(input, 'cos-agent', telemetry),
  });
