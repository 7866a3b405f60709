import { createHash, randomBytes } from 'node:crypto';
import { blocked, combine, defineCharm, defineInterface, field, option, schema, waiting } from 'charmkit';
import type { Context, Declaration, EffectContext, Machine, Plan, PlanInput } from 'charmkit';
import { database, provideDatabase, requestCertificate, tlsCertificates } from 'charmkit/interfaces';

const PORT = 6379;
const SERVICE = 'redis-server';
const SOCKET = '/run/redis/redis.sock';
const [CONFIG, LIVE_CONFIG, TLS] = ['/etc/redis/redis.conf', '/etc/redis/live.conf', '/etc/redis/tls'];

/** Once a unit has the data, it tells its peers where it listens, and which users it has. */
const replication = defineInterface({
  name: 'redis-replication',
  provider: { unit: { address: field.text(), users: field.json(schema.array(schema.string())) } },
  requirer: {},
});

const declaration = {
  name: 'redis',
  summary: 'Redis with replicas, over TLS',
  description: 'One unit is the primary. Each client gets a user, and the keys that start with its name.',
  config: {
    'max-memory': option.int({ description: 'In MiB; 0 is no limit.', default: 0, minimum: 0 }),
    'extra-config': option.string({ description: 'Further lines for redis.conf.', default: '' }),
  },
  storage: { data: { location: '/var/lib/redis' } },
  provides: { database: { interface: database() } },
  requires: { certificates: { interface: tlsCertificates, limit: 1 } },
  peers: { replication: { interface: replication } },
  appState: { primary: schema.string() },
  actions: { promote: { description: 'Makes the leader the primary, when no unit has the data of the lost one.' } },
} satisfies Declaration;

type Redis = typeof declaration;
type Input = PlanInput<Redis, ReturnType<typeof observe>, Context<Redis>['config']>;

function observe(context: Context<Redis>) {
  const { address } = context.binding('database');
  const tls = requestCertificate(context, 'certificates', { directory: TLS, owner: 'redis', names: [address] });
  const units = Object.keys(context.goalState().units).sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  const [password, ca] = [context.secrets.owned('admin')?.password, context.machine.readFile(tls.paths.ca)];
  return { address, units, tls, ca, password, data: context.storage.data, db: provideDatabase(context, 'database') };
}

/** Sends commands to this unit's server, or to another's. The password and the commands stay off the command line. */
async function ask(machine: Machine, password: string, commands: string[], host?: string): Promise<string> {
  const target = host ? ['-h', host, '--tls', '--cacert', `${TLS}/ca.pem`] : ['-s', SOCKET];
  const options = { input: `${commands.join('\n')}\n`, env: { REDISCLI_AUTH: password }, timeoutMs: 5000 };
  const { stdout, stderr } = await machine.run('redis-cli', [...target, '--user', 'admin'], options);
  return (stdout + stderr).trim();
}

async function syncProblem(machine: Machine, password: string) {
  const isInSync = /^(role:master|master_link_status:up)/m.test(await ask(machine, password, ['INFO replication']));
  return isInSync ? undefined : waiting('it is not in sync with the primary');
}

/** The first primary is the oldest unit. After that, it is the replica that answers with the newest data. */
async function elect(context: EffectContext<Redis>, units: string[], password: string) {
  const { primary } = context.appState;
  if (primary === undefined) return void context.setAppState({ primary: units[0] });
  let best = { name: '', offset: -1 };
  for (const name of units) {
    const { address } = context.relations.replication[0]?.bagOf(name).data ?? {};
    const info = address ? await ask(context.machine, password, ['INFO replication'], address) : '';
    const offset = Number(/^master_repl_offset:(\d+)/m.exec(info)?.[1] ?? -1);
    if (offset > best.offset) best = { name, offset };
  }
  if (best.offset >= 0) return void context.setAppState({ primary: best.name });
  const remedy = `bring one back, or run: juju run ${context.unit.application}/leader promote`;
  return blocked(`${primary} is gone, and no unit with its data answers; ${remedy}`);
}

/** What Redis reads only as it starts. A change restarts the replicas one by one, and then the primary. */
function server({ settings, facts: { address, data, tls }, unit, appState }: Input, password: string): Plan<Redis> {
  const content = `bind ${address}
port 0
tls-port ${PORT}
unixsocket ${SOCKET}
unixsocketperm 700
dir ${data}
appendonly yes
maxmemory ${settings['max-memory']}mb
tls-cert-file ${tls.paths.certificate}
tls-key-file ${tls.paths.key}
tls-ca-cert-file ${tls.paths.ca}
tls-auth-clients no
tls-replication yes
user default off
user admin on >${password} ~* &* +@all
masteruser admin
masterauth ${password}
include ${LIVE_CONFIG}
${settings['extra-config'].trim()}
`;
  async function health(machine: Machine): Promise<string | undefined> {
    const answer = await ask(machine, password, ['PING']);
    return answer === 'PONG' ? undefined : answer || 'it does not answer';
  }
  const probes = { health, errorPatterns: [/^>>> /, /fail|error/i], timeoutSeconds: 300 };
  const before = async (machine: Machine) => !(await syncProblem(machine, password)) || undefined;
  return {
    directories: [{ path: `${data}`, owner: 'redis', mode: 0o750 }],
    files: [{ path: CONFIG, content, owner: 'redis', mode: 0o600 }],
    services: [{ name: SERVICE, files: [CONFIG, ...tls.files], packages: [SERVICE], ...probes }],
    comparisons: [{ name: 'sync', before, after: (machine) => syncProblem(machine, password), timeoutSeconds: 300 }],
    turnOrder: appState.primary === unit.name ? 1 : 0,
    ports: [`${PORT}/tcp`],
  };
}

/** What Redis can change as it runs: whom it follows, and its users. The file keeps them for its next start. */
function live({ facts }: Input, password: string, primary: string | undefined): Plan<Redis> {
  const users = facts.db.clients.map(({ username }) => username);
  const rules = facts.db.clients.map(({ username, password, name }) => {
    const hash = createHash('sha256').update(password).digest('hex');
    return `${username} reset on #${hash} ~${name}:* &${name}:* +@all -@dangerous`;
  });
  const lines = [...(primary ? [`replicaof ${primary} ${PORT}`] : []), ...rules.map((rule) => `user ${rule}`)];
  async function run({ machine }: { machine: Machine }) {
    const existing = (await ask(machine, password, ['ACL USERS'])).split('\n');
    const gone = existing.filter((name) => name.startsWith('relation-') && !users.includes(name));
    const answer = await ask(machine, password, [
      primary ? `REPLICAOF ${primary} ${PORT}` : 'REPLICAOF NO ONE',
      ...rules.map((rule) => `ACL SETUSER ${rule}`),
      ...gone.map((name) => `ACL DELUSER ${name}`),
    ]);
    const fault = answer.split('\n').find((line) => !/^(OK|\d+$)/.test(line));
    return fault === undefined ? undefined : waiting(`Redis answers: ${fault}`);
  }
  const sync = ({ machine }: { machine: Machine }) => syncProblem(machine, password);
  return {
    files: [{ path: LIVE_CONFIG, content: `${lines.join('\n')}\n`, owner: 'redis', secret: true, immediate: true }],
    steps: [
      { name: 'live', inputs: lines, after: [SERVICE], run },
      { name: 'sync', inputs: primary, after: ['live'], everySeconds: 300, run: sync },
    ],
    message: primary ? 'replica' : 'primary',
  };
}

function running(input: Input, password: string): Plan<Redis> {
  const { facts, unit, appState } = input;
  const own = { address: facts.address, users: facts.db.clients.map(({ username }) => username) };
  const [peers] = input.relations.replication;
  const bagOf = (name: string) => peers?.bagOf(name).data ?? {};
  const primary = facts.units.includes(appState.primary ?? '') ? bagOf(appState.primary ?? '') : {};
  const isPrimary = appState.primary === unit.name;
  if (!facts.data) return { waiting: ['waiting for its storage'] };
  if (!isPrimary && !primary.address) return { waiting: ['waiting for the primary'] };

  const endpointsOf = (names: string[]) =>
    names.flatMap((name) => bagOf(name).address ?? []).map((at) => `${at}:${PORT}`);
  return combine(
    facts.tls.pem && facts.address ? server(input, password) : { waiting: ['waiting for its certificate'] },
    live(input, password, isPrimary ? undefined : primary.address),
    { publish: peers && [peers.publish({ unit: own }, { after: ['live', 'sync'] })] },
    facts.db.plan({
      endpoints: endpointsOf(facts.units.filter((name) => name === appState.primary)),
      readOnlyEndpoints: endpointsOf(facts.units.filter((name) => name !== appState.primary)),
      ca: facts.ca,
      after: ['live'],
      ready: ({ username }) => primary.users?.includes(username) ?? false,
    }),
  );
}

function plan(input: Input): Plan<Redis> {
  const { facts, unit, relations, appState } = input;
  const { units, password } = facts;
  const run = (context: EffectContext<Redis>) => elect(context, units, password ?? '');
  const elects = unit.leader && password && !units.includes(appState.primary ?? '');
  const remedy = `juju integrate ${unit.application}:certificates CA`;
  return combine(facts.tls.plan, password ? running(input, password) : { waiting: ['waiting for its password'] }, {
    packages: [SERVICE],
    secrets: [{ label: 'admin', content: () => ({ password: randomBytes(24).toString('hex') }) }],
    steps: elects ? [{ name: 'elect', inputs: [appState.primary, units], run }] : [],
    blocked: relations.certificates.length > 0 ? [] : [`not related to a CA; run: ${remedy}`],
    appStatus: `the primary is ${appState.primary}`,
    // No hook tells when a dying primary is gone.
    wakeAfter: relations.replication[0]?.units.length === units.length - 1 ? undefined : 10,
  });
}

export default defineCharm({
  ...declaration,
  observe,
  plan,
  rollout: { peer: 'replication' },
  run: {
    promote({ unit, facts, appState, setAppState }) {
      if (facts.units.includes(appState.primary ?? '')) return blocked(`${appState.primary} is the primary`);
      if (!unit.leader) return blocked(`run it on ${unit.application}/leader`);
      setAppState({ primary: unit.name });
    },
  },
});
