// A program written against the first release, which uses every name that the release exported.
// It must always compile. If it stops, change the framework and not this file.
import {
  blocked,
  defineCharm,
  defineInterface,
  digest,
  field,
  isStop,
  option,
  parseYaml,
  programCommand,
  refuse,
  schema,
  template,
  validator,
  waiting,
} from 'charmkit';
import type {
  ActionHandlers,
  ActionResults,
  Bag,
  Charm,
  CloudSpec,
  Config,
  Context,
  Declaration,
  EffectContext,
  FilePlan,
  HandlerContext,
  HttpRequest,
  HttpResponse,
  Infer,
  Machine,
  MachineReader,
  Plan,
  PlanInput,
  Probe,
  Publication,
  Relation,
  Relations,
  Schema,
  SecretContent,
  SecretPlan,
  Secrets,
  ServicePlan,
  SettingsInput,
  SnapPlan,
  Step,
  Stop,
} from 'charmkit';
import { MemoryMachine, runHook, TestModel } from 'charmkit/testing';
import type {
  CommandHandler,
  Effect,
  HookEvent,
  HookRecord,
  HookResult,
  HookState,
  HttpHandler,
  RelationState,
  SecretState,
  ServiceBehaviour,
  ServiceProcess,
  StandIn,
  TestModelOptions,
} from 'charmkit/testing';

const sql = defineInterface({
  name: 'sql',
  provider: { unit: { port: field.json(schema.integer()) }, app: { host: field.text() } },
  requirer: { unit: { database: field.text() } },
});

const declaration = {
  name: 'site',
  summary: 'A site',
  description: 'Serves a site.',
  config: {
    port: option.int({ description: 'The port.', default: 80 }),
    extra: option.string({ description: 'YAML.', default: '' }),
    login: option.secret({ description: 'The login.' }),
  },
  requires: { db: { interface: sql } },
  state: { visits: schema.integer() },
  actions: { greet: { description: 'Greets.', params: { name: schema.string() } } },
} as const satisfies Declaration;

type Site = typeof declaration;
type Facts = { region: string | undefined; login: SecretContent | undefined; motd: string | undefined };

const settingsSchema = schema.object({ port: schema.integer() });
type Settings = Infer<typeof settingsSchema>;
const portSchema: Schema<number> = schema.integer({ minimum: 1 });
const render = template<Settings>(import.meta.url, 'site.json.hbs', { format: 'json', output: settingsSchema });

function observe(context: Context<Site>): Facts {
  const config: Config<Site> = context.config;
  const secrets: Secrets = context.secrets;
  const machine: MachineReader = context.machine;
  const cloud: CloudSpec | undefined = context.cloud();
  const login = config.login === undefined ? undefined : secrets.latest(config.login);
  return { region: cloud?.region, login, motd: machine.readFile('/etc/motd') };
}

function settings({ config }: SettingsInput<Site, Facts>): Settings | Stop {
  const { problem } = parseYaml(config.extra);
  if (problem !== undefined) return blocked(problem);
  if (validator(portSchema)(config.port).length === 0) return { port: config.port };
  return refuse({ option: 'port', value: config.port, rule: 'it must be positive', remedy: 'choose another' });
}

const health: Probe = async (machine: Machine) => {
  const request: HttpRequest = { url: 'http://127.0.0.1/' };
  const response: HttpResponse = await machine.request(request);
  return response.status === 200 ? undefined : response.body;
};

function plan(input: PlanInput<Site, Facts, Settings>): Plan<Site> {
  const relations: Relations<Site> = input.relations;
  const file: FilePlan = { path: '/etc/site.json', content: render(input.settings), mode: 0o600 };
  const snap: SnapPlan = { name: 'site', channel: 'stable', options: { command: programCommand('site').join(' ') } };
  const service: ServicePlan = { name: 'site', files: [file.path], snap: snap.name, health, spare: health };
  const secret: SecretPlan = { label: 'token', content: { token: 'x' } };
  const step: Step<Site> = {
    name: 'count',
    inputs: digest(input.settings),
    async run({ setState, secondsLeft }: EffectContext<Site>) {
      if (secondsLeft() < 1) return waiting('for time');
      setState({ visits: 1 });
    },
  };
  const publish: Publication[] = relations.db.map((relation) => relation.publish({ unit: { database: 'site' } }));
  return { files: [file], snaps: [snap], services: [service], secrets: [secret], steps: [step], publish };
}

const run: ActionHandlers<Site, Facts, Settings> = {
  greet: ({ facts }: HandlerContext<Site, Facts, Settings>, { name }): ActionResults => ({
    text: `${facts.motd} ${name}`,
  }),
};

export const charm: Charm = defineCharm({ ...declaration, observe, settings, plan, run });

export const reason = (outcome: Settings | Stop): string => (isStop(outcome) ? outcome.message : `${outcome.port}`);
export const host = (bag: Bag<typeof sql.provider, 'app'>): string | undefined => bag.host;
export const remote = (relation: Relation<typeof sql.requirer, typeof sql.provider>): number | undefined =>
  relation.units[0]?.data.port;

export async function oneHook(): Promise<Effect[]> {
  const relation: RelationState = { endpoint: 'db', remoteUnits: { 'db/0': { port: '1' } } };
  const secret: SecretState = { uri: 'secret:x', content: { password: 'x' } };
  const state: HookState = { relations: [relation], secrets: [secret], machine: new MemoryMachine() };
  const event: HookEvent = { hook: 'db-relation-changed', remoteUnit: 'db/0' };
  const result: HookResult = await runHook(charm, event, state);
  return (await runHook(charm, 'update-status', result)).effects;
}

export async function wholeModel(): Promise<HookRecord | undefined> {
  const behaviour: ServiceBehaviour = (process: ServiceProcess) => process.exit(process.readFile('/etc/site.json'));
  const command: CommandHandler = (args) => ({ stdout: args.join(' ') });
  const server: HttpHandler = ({ url }, from) => ({ status: 200, body: `${url} ${from.address}` });
  const options: TestModelOptions = {
    seed: 2,
    onMachine(machine) {
      machine.defineService('site', behaviour);
      machine.defineCommand('echo', command);
      machine.listen(80, server);
    },
  };
  const model = new TestModel(options);
  model.deploy(charm, { units: 2 });
  const database: StandIn = model.deployStandIn('db', { provides: { db: 'sql' } });
  database.setAppData(model.relate('site', database.name), { host: 'db' });
  model.faults.kill(3);
  await model.settle();
  return model.step();
}
