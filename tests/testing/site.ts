import { defineCharm, defineInterface, field, option, waiting } from '../../lib/index.js';

export const CONFIG = '/etc/site.conf';

const sql = defineInterface({
  name: 'sql',
  provider: { unit: { host: field.text() } },
  requirer: { unit: { database: field.text() } },
});

export const declaration = {
  name: 'site',
  summary: 'A web site',
  description: 'Serves a site.',
  config: { port: option.int({ description: 'Where to listen.', default: 8080, minimum: 1, maximum: 65535 }) },
  requires: { db: { interface: sql, limit: 1 } },
};

export const site = defineCharm({
  ...declaration,
  plan: ({ settings, relations }) => {
    const hosts = relations.db.flatMap(({ units }) => units.flatMap(({ data }) => data.host ?? []));
    return {
      files: [{ path: CONFIG, content: `port=${settings.port} db=${hosts}` }],
      services: [{ name: 'site', files: [CONFIG] }],
      publish: relations.db.map((db) => db.publish({ unit: { database: 'shop' } })),
      secrets: [{ label: 'session', content: () => ({ key: 'k' }) }],
      ports: [`${settings.port}/tcp`],
    };
  },
});

export const poller = defineCharm({
  ...declaration,
  plan: () => ({
    steps: [{ name: 'wait', run: ({ machine }) => (machine.readFile('/go') ? undefined : waiting('for /go')) }],
  }),
});
