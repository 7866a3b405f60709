import { blocked, defineCharm, option, programCommand, schema, template, type Machine } from 'charmkit';
import { http } from './http.js';

const CONFIG_FILE = '/etc/my-charm/server.json';
const UNIT_FILE = '/etc/systemd/system/my-charm.service';

const serverConfig = template<{ port: number; greeting: string }>(import.meta.url, '../templates/server.json.hbs', {
  format: 'json',
  output: schema.object({ port: schema.integer(), greeting: schema.string() }),
});

const serverUnit = template<{ command: string }>(import.meta.url, '../templates/server.service.hbs', {
  format: 'text',
  output: schema.string({ pattern: 'ExecStart=/' }),
});

const get = (machine: Machine, port: number) => machine.request({ url: `http://127.0.0.1:${port}/` });

export default defineCharm({
  name: 'my-charm',
  summary: 'Serves a greeting',
  description: 'A small web server that answers every request with a greeting.',
  config: {
    greeting: option.string({ description: 'What the server answers.', default: 'Hello' }),
    port: option.int({ description: 'Where the server listens.', default: 8080, minimum: 1, maximum: 65535 }),
  },
  provides: { website: { interface: http } },
  actions: { fetch: { description: "Shows what this unit's server answers." } },
  programs: { 'my-charm': 'src/server.ts' },

  observe: ({ binding }) => ({ address: binding('website').ingressAddress }),

  plan: ({ settings, facts, relations }) => ({
    files: [
      { path: CONFIG_FILE, content: serverConfig(settings) },
      { path: UNIT_FILE, content: serverUnit({ command: [...programCommand('my-charm'), CONFIG_FILE].join(' ') }) },
    ],
    services: [
      {
        name: 'my-charm',
        program: 'my-charm',
        files: [CONFIG_FILE, UNIT_FILE],
        async health(machine) {
          const { status, body } = await get(machine, settings.port);
          return status === 200 ? undefined : `port ${settings.port} gives ${status || body}`;
        },
      },
    ],
    ports: [`${settings.port}/tcp`],
    publish: relations.website.map((relation) =>
      relation.publish({ unit: { hostname: facts.address, port: String(settings.port) } }, { after: ['my-charm'] }),
    ),
  }),

  run: {
    async fetch({ machine, settings }) {
      const answer = settings && (await get(machine, settings.port));
      return answer?.status === 200 ? { answer: answer.body } : blocked('the server does not answer; see juju status');
    },
  },
});
