// Each marked line must fail to compile, and every other line must pass.
import { defineCharm, defineInterface, field, option, refuse, schema } from 'charmkit';

const sql = defineInterface({
  name: 'sql',
  provider: { unit: { port: field.json(schema.integer()) }, app: { host: field.text() } },
  requirer: { unit: { database: field.text() } },
});

export default defineCharm({
  name: 'typed',
  summary: '',
  description: '',
  config: {
    port: option.int({ description: '', default: 80 }),
    label: option.string({ description: '' }),
    mode: option.choice({ description: '', choices: ['fast', 'safe'], default: 'safe' }),
  },
  requires: { db: { interface: sql } },
  state: { visits: schema.integer() },
  actions: { greet: { description: '', params: { name: schema.string(), times: schema.optional(schema.integer()) } } },

  observe({ config, relations, binding }) {
    config.port satisfies number;
    config.mode satisfies 'fast' | 'safe';
    // @ts-expect-error a misspelt option
    void config.prot;
    // @ts-expect-error an option with no default may be unset
    config.label satisfies string;
    // @ts-expect-error a misspelt endpoint
    void relations.bd;
    // @ts-expect-error a misspelt binding
    binding('bd');
    // @ts-expect-error a misspelt relation key
    void relations.db[0]?.units[0]?.data.prot;
    // @ts-expect-error a key of the application's bag is not in a unit's
    void relations.db[0]?.units[0]?.data.host;
    return { port: relations.db[0]?.units[0]?.data.port };
  },

  settings: ({ config }) =>
    config.port === 22 ? refuse({ option: 'port', rule: '', remedy: '' }) : { listen: config.port },

  plan({ settings, facts, relations, state }) {
    settings.listen satisfies number;
    facts.port satisfies number | undefined;
    state.visits satisfies number | undefined;
    // @ts-expect-error a plan sees the settings, not the config
    void settings.port;
    // @ts-expect-error a misspelt key to publish
    relations.db[0]?.publish({ unit: { databse: 'x' } });
    // @ts-expect-error a key that the other side writes
    relations.db[0]?.publish({ unit: { port: 1 } });
    return { publish: relations.db.map((relation) => relation.publish({ unit: { database: 'x' } })) };
  },

  rollout: { follows: 'db' },

  run: {
    greet({ setState }, params) {
      params.name satisfies string;
      // @ts-expect-error a misspelt action parameter
      void params.nmae;
      // @ts-expect-error an optional parameter may be absent
      params.times satisfies number;
      // @ts-expect-error state of the wrong type
      setState({ visits: 'many' });
    },
  },

  on: {
    'db-relation-departed': ({ event, log }) => log(`${event.departingUnit} leaves`),
  },
});

const small = { name: '', summary: '', description: '', requires: { db: { interface: sql } }, plan: () => ({}) };
// @ts-expect-error a misspelt endpoint in the rollout options
defineCharm({ ...small, rollout: { follows: 'bd' } });
// @ts-expect-error a hook of an endpoint that is not declared
defineCharm({ ...small, on: { 'bd-relation-joined': () => undefined } });
defineCharm({ ...small, on: { 'db-relation-joined': () => undefined } });

const password = option.string({ description: '', default: '', sensitive: true });
defineCharm({
  ...small,
  config: { password, port: option.int({ description: '', default: 80 }) },
  observe: ({ config }) => ({ password: config.password }),
  plan({ settings, facts }) {
    settings.port satisfies number;
    facts.password satisfies string;
    // @ts-expect-error the default settings leave out a sensitive option
    void settings.password;
    return {};
  },
});

const about = { name: '', summary: '', description: '' };
defineCharm({
  ...about,
  // @ts-expect-error TypeScript has not seen `observe` yet
  plan: ({ facts }) => ({ message: facts.address }),
  // @ts-expect-error the message names the remedy: WriteObserveAboveSettingsAndPlan
  observe: ({ unit }) => ({ address: unit.name }),
});

defineCharm({
  ...about,
  storage: { data: { location: '/srv/data' }, logs: { multiple: {} } },
  resources: { seed: { filename: 'seed.sql' } },
  observe({ storage, resources }) {
    storage.logs satisfies readonly string[];
    resources.seed?.sha256 satisfies string | undefined;
    // @ts-expect-error storage may be absent
    storage.data satisfies string;
    // @ts-expect-error a resource that is not declared
    void resources.sead;
  },
  plan: () => ({}),
});
