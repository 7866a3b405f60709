import { createHash, randomBytes } from 'node:crypto';
import { combine, defineCharm, defineInterface, field, option, schema, waiting } from 'charmkit';
import type { Context, Declaration, Machine, Plan, PlanInput } from 'charmkit';
import { database, provideDatabase, requestCertificate, tlsCertificates } from 'charmkit/interfaces';

const PORT = 6379;
const SERVICE = 'redis-server';
const SOCKET = '/run/redis/redis.sock';
const [CONFIG, LIVE_CONFIG] = ['/etc/redis/redis.conf', '/etc/redis/live.conf'];

/** Each unit tells its peers where it listens, and which users it has. */
const replication = defineInterface({
  name: 'redis-replication',
  provider: { unit: { address: field.text(), users: field.json(schema.array(schema.string())) } },
  requirer: {},
});

const declaration = {
  name: 'redis',
  summary: 'Redis with replicas, over TLS',
  description: 'The oldest unit is the primary. Each client gets a user, and the keys that start with its name.',
  config: {
    'max-memory': option.int({ description: 'In MiB; 0 is no limit.', default: 0, minimum: 0 }),
    'extra-config': option.string({ description: 'Further lines for redis.conf.', default: '' }),
  },
  storage: { data: { location: '/var/lib/redis' } },
  provides: { database: { interface: database() } },
  requires: { certificates: { interface: tlsCertificates, limit: 1 } },
  peers: { replication: { interface: replication } },
} satisfies Declaration;

type Redis = typeof declaration;
type Input = PlanInput<Redis, ReturnType<typeof observe>, Context<Redis>['config']>;

function observe(context: Context<Redis>) {
  const { address } = context.binding('database');
  const staying = Object.entries(context.goalState().units).filter(([, { status }]) => status !== 'dying');
  const units = staying.map(([name]) => name).sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  return {
    address,
    units,
    data: context.storage.data,
    password: context.secrets.owned('admin')?.password,
    tls: requestCertificate(context, 'certificates', { directory: '/etc/redis/tls', owner: 'redis', names: [address] }),
    db: provideDatabase(context, 'database'),
  };
}

/** Sends commands to this unit's server. The password and the commands stay off the command line. */
async function ask(machine: Machine, password: string, commands: string[]): Promise<string> {
  const options = { input: `${commands.join('\n')}\n`, env: { REDISCLI_AUTH: password }, timeoutMs: 10_000 };
  const { stdout, stderr } = await machine.run('redis-cli', ['-s', SOCKET, '--user', 'admin'], options);
  return (stdout + stderr).trim();
}

/** What Redis reads only as it starts. A change restarts the replicas one by one, and then the primary. */
function server({ settings, facts: { address, data, tls, units }, unit }: Input, password: string): Plan<Redis> {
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
  const isInSync = async (machine: Machine): Promise<boolean> =>
    /^(role:master|master_link_status:up)/m.test(await ask(machine, password, ['INFO replication']));
  const errorPatterns = [/^>>> /, /fail|error/i];
  return {
    directories: [{ path: `${data}`, owner: 'redis', mode: 0o750 }],
    files: [{ path: CONFIG, content, owner: 'redis', mode: 0o600 }],
    services: [{ name: SERVICE, files: [CONFIG, ...tls.files], packages: [SERVICE], health, errorPatterns }],
    comparisons: [
      {
        name: 'replication',
        before: async (machine) => (await isInSync(machine)) || undefined,
        after: async (machine) => ((await isInSync(machine)) ? undefined : waiting('it is not in sync')),
        timeoutSeconds: 300,
      },
    ],
    turnOrder: units[0] === unit.name ? 1 : 0,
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
  return {
    files: [{ path: LIVE_CONFIG, content: `${lines.join('\n')}\n`, owner: 'redis', secret: true, immediate: true }],
    steps: [{ name: 'live', inputs: lines, after: [SERVICE], run }],
    message: primary ? 'replica' : 'primary',
  };
}

function running(input: Input): Plan<Redis> {
  const { address, units, data, password, tls, db } = input.facts;
  const own = { address, users: db.clients.map(({ username }) => username) };
  const [peers] = input.relations.replication;
  const bags = units.map((name) => (name === input.unit.name ? own : (peers?.bagOf(name).data ?? {})));
  const [primary, ...replicas] = bags;
  const isPrimary = units[0] === input.unit.name;
  if (input.relations.certificates.length === 0) {
    const remedy = `juju integrate ${input.unit.application}:certificates CA`;
    return { waiting: ['waiting for a CA'], blocked: [`not related to a CA; run: ${remedy}`] };
  }
  if (!tls.pem || !address || !password) return { waiting: ['waiting for its credentials'] };
  if (!data) return { waiting: ['waiting for its storage'] };
  if (!isPrimary && !primary?.address) return { waiting: ['waiting for the primary'] };

  const endpointsOf = (some: typeof bags): string[] =>
    some.flatMap((bag) => (bag.address ? `${bag.address}:${PORT}` : []));
  return combine(
    server(input, password),
    live(input, password, isPrimary ? undefined : primary?.address),
    { publish: peers && [peers.publish({ unit: own }, { after: ['live'] })] },
    db.plan({
      endpoints: endpointsOf(bags.slice(0, 1)),
      readOnlyEndpoints: endpointsOf(replicas),
      ca: tls.pem.ca,
      after: ['live'],
      ready: ({ username }) => primary?.users?.includes(username) ?? false,
    }),
  );
}

export default defineCharm({
  ...declaration,
  observe,
  plan: (input) =>
    combine(input.facts.tls.plan, running(input), {
      packages: [SERVICE],
      secrets: [{ label: 'admin', content: () => ({ password: randomBytes(24).toString('hex') }) }],
    }),
  rollout: { peer: 'replication' },
});
