// Three small charms with the same rollout roles as the real ones, and quick enough for thousands of runs.
import { defineCharm, defineInterface, digest, field, option, refuse, schema, waiting } from '../../lib/index.js';

export const CLOUD_FILE = '/etc/cloud.json';
export const FLAGS_FILE = '/etc/flags';
/** Values that make a service exit at start, that only `verify` finds, and that `check` refuses. */
export const [CRASH, LATENT, UNKNOWN] = ['crash', 'latent', 'unknown'];

const cloud = defineInterface({
  name: 'cloud',
  provider: { unit: { subnet: field.text(), password: field.text(schema.string(), { secret: true }) } },
  requirer: {},
});
const control = defineInterface({ name: 'control', provider: {}, requirer: {} });
const about = (name) => ({ name, summary: name, description: name });

export const source = defineCharm({
  ...about('source'),
  config: {
    subnet: option.string({
      description: 'A name.',
      default: 'a',
      pattern: '^[a-z0-9]+$',
      rule: 'a name has only letters and digits',
    }),
    password: option.string({ description: 'A password.', default: 'password-0', sensitive: true }),
  },
  provides: { clients: { interface: cloud, keepBags: true } },
  rollout: { watches: 'clients' },
  observe: ({ config }) => config.password,
  plan: ({ settings: { subnet }, facts: password, relations }) => ({
    publish: relations.clients.map((relation) =>
      relation.publish({ unit: { subnet, password } }, { expects: { source: { subnet, stamp: digest(password) } } }),
    ),
  }),
});

function node(name, services, more) {
  return defineCharm({
    ...about(name),
    ...more,
    config: {
      flags: option.string({ description: 'Flags.', default: 'plain' }),
      note: option.string({ description: 'Unused.' }),
    },
    requires: { cloud: { interface: cloud }, ...more.requires },
    rollout: { ...more.rollout, reportsTo: 'cloud', shared: (settings) => ({ source: settings.cloud }) },
    observe: ({ relations }) => ({ related: relations.cloud.length > 0, ...relations.cloud[0]?.units[0]?.data }),
    settings({ config, facts: { related, subnet, password } }, previous) {
      if (config.flags.includes(' '))
        return refuse({ option: 'flags', value: config.flags, rule: 'it is one word', remedy: 'take the space out' });
      if (related && !password && !previous) return waiting('waiting for the cloud');
      const answered = password ? { subnet, stamp: digest(password) } : previous?.cloud;
      return { flags: config.flags, note: config.note, cloud: related ? answered : undefined };
    },
    plan({ settings: { flags, cloud }, facts: { password } }) {
      const cloudWaits = cloud && !password;
      const cloudFile = {
        path: CLOUD_FILE,
        content: JSON.stringify({ subnet: cloud?.subnet, password }),
        secret: ['password'],
      };
      return {
        waiting: cloudWaits ? ['waiting for the password'] : [],
        files: [{ path: FLAGS_FILE, content: JSON.stringify({ flags }) }, ...(cloud && password ? [cloudFile] : [])],
        services: Object.entries(services)
          .filter(([, files]) => !cloudWaits || !files.includes(CLOUD_FILE))
          .map(([service, files]) => ({
            name: service,
            files: files.filter((path) => cloud || path !== CLOUD_FILE),
            check: async () => (flags === UNKNOWN ? `${service} does not know the flag ${flags}` : undefined),
            health: async (machine) =>
              (await machine.run('ready', [service])).exitCode === 0 ? undefined : 'warming up',
            verify: async (machine) =>
              service === 'manager' && machine.readFile(CLOUD_FILE)?.includes(LATENT)
                ? 'the trial run failed'
                : undefined,
          })),
      };
    },
  });
}

/** The files that each service reads. */
export const SERVICES = {
  control: { api: [FLAGS_FILE], manager: [CLOUD_FILE] },
  worker: { agent: [FLAGS_FILE, CLOUD_FILE] },
};

export const controlPlane = node('control', SERVICES.control, {
  provides: { workers: { interface: control, keepBags: true } },
  rollout: { leads: 'workers' },
});

export const worker = node('worker', SERVICES.worker, {
  requires: { control: { interface: control } },
  rollout: { follows: 'control', batches: true },
});
