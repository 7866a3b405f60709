// Takes the bags of a working cluster, and spoils one key at a time, or one value inside its JSON.
import { expect, test } from '@jest/globals';
import integrator from '../../../charms/azure-integrator/src/charm.js';
import controlPlane from '../../../charms/kubernetes-control-plane/src/charm.js';
import worker from '../../../charms/kubernetes-worker/src/charm.js';
import { waiting, type Charm } from '../../../lib/index.js';
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { randomOf } from '../../rollout/random.js';
import { CONTROL_PLANE, INTEGRATOR, WORKER } from '../cluster/support.js';
import { MixedCluster } from './support.js';

const DEEP = `${'['.repeat(30_000)}${']'.repeat(30_000)}`;
const TEXTS = [
  'é😀 x',
  ' ',
  '{{x}}"\'\\\n\0\u2028',
  '\ud800',
  '__proto__',
  'constructor',
  '-x',
  '::',
  'https://[',
  'secret:x',
  '%',
  'x'.repeat(1 << 18),
];
const VALUES = [null, true, -1, 1e308, '', [], [null], {}, { toString: 1 }, ...TEXTS].map((each) =>
  JSON.stringify(each),
);
const JSON_JUNK = [...VALUES, DEEP, `{"a":${DEEP}}`, '{"__proto__":"x"}'];
/** `BAGS=all` tries every spoilt value of every key. */
const PER_KEY = process.env.BAGS === 'all' ? Infinity : 4;
const HOOKS = 12;
/** Always tried, since they have failed hooks. */
const KNOWN = {
  'cluster-kubelet': ['{"config":{"a":[[['],
  creds: ['"secret-id":"xxxx'],
  'charmkit-state': ['"dnsAddress":true', '"ca":"-x"', '"apiAddresses":["xxxx'],
};

/** The texts in which one value of this JSON is junk, or one of its keys. */
function spoilt(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return JSON_JUNK;
  const MARK = 'the spoilt value';
  const inside = Object.entries(value)
    .slice(0, 10)
    .flatMap(([key, each]) => {
      const text = JSON.stringify(Object.assign(structuredClone(value), { [key]: MARK }));
      const renamed = Array.isArray(value) ? [] : TEXTS.map((name) => JSON.stringify({ ...value, [name]: each }));
      return [
        ...spoilt(each).map((junk) => text.replace(`"${MARK}"`, () => junk)),
        ...(key === Object.keys(value)[0] ? renamed : []),
      ];
    });
  return [...JSON_JUNK, ...inside];
}

function junkFor(good = ''): string[] {
  return [...TEXTS, '{', ...(/^[[{]/.test(good) ? spoilt(JSON.parse(good)) : JSON_JUNK)];
}

/** What the action `meddle` writes next. Juju's parameters would not carry every text. */
let nextWrite: [relation: string, whose: 'unit' | 'app', bag: Record<string, string>] | undefined;

/** The charm, with an action that writes into its own bags as `juju exec relation-set` would. */
const meddlesome = (charm: Charm): Charm => ({
  ...charm,
  // The action has to work even while the charm cannot read its own state.
  observe: (context) => (nextWrite ? undefined : charm.observe(context)),
  settings: (...input) => (nextWrite ? waiting('meddling') : charm.settings?.(...input)),
  inherited: (facts) => (nextWrite ? undefined : charm.inherited?.(facts)),
  actions: { ...charm.actions, meddle: { description: '' } },
  run: { ...charm.run, meddle: ({ tools }) => void tools.relationSet(...nextWrite) },
});

async function write(cluster: MixedCluster, relation: number, owner: string, bag: Record<string, string>) {
  const [application] = owner.split('/');
  const standIn = cluster.others.get(application)?.app;
  if (standIn)
    return owner === application ? standIn.setAppData(relation, bag) : standIn.setUnitData(relation, bag, owner);
  nextWrite = [String(relation), owner === application ? 'app' : 'unit', bag];
  const { status, message } = await cluster.model.run(owner === application ? `${owner}/leader` : owner, 'meddle');
  nextWrite = undefined;
  expect([status, message || undefined]).toEqual(['completed', undefined]);
}

/** The keys that the interface declares for this bag, and `appState`. The framework's other keys have their own tests. */
function keysOf(cluster: MixedCluster, relation: number, owner: string): string[] {
  const { ends } = cluster.model.relations().find(({ id }) => id === relation);
  const reader = ends.find(({ application }) => application !== owner.split('/')[0]) ?? ends[0];
  const charm = [controlPlane, worker, integrator].find(({ name }) => name === reader.application);
  const { name } = reader.endpoint;
  const side =
    charm.provides?.[name]?.interface.requirer ?? (charm.requires?.[name] ?? charm.peers[name]).interface.provider;
  const declared = Object.keys(side[owner.includes('/') ? 'unit' : 'app'] ?? {});
  const present = Object.keys(cluster.model.bag(relation, owner)).filter(
    (key) => key === 'charmkit-state' || !key.startsWith('charmkit'),
  );
  return [...new Set([...declared, ...present])];
}

async function expectNoHookFails(cluster: MixedCluster, relation: number, owner: string) {
  const { model } = cluster;
  const { pick } = randomOf(relation + 1);
  const failures = new Map<string, string>();
  const keys = keysOf(cluster, relation, owner);
  for (const key of keys) {
    const good = model.bag(relation, owner)[key];
    const all = junkFor(good);
    const known = all.filter((junk) => KNOWN[key]?.some((part) => junk.includes(part)));
    const some = () => [...known, ...Array.from({ length: PER_KEY }, () => pick(all))];
    for (const junk of all.length <= PER_KEY ? all : some()) {
      await write(cluster, relation, owner, { [key]: junk });
      for (let count = 0, hook; count < HOOKS && (hook = await model.step()); count++) {
        if (hook.result !== 'failed' || hook.refused) continue;
        const { message } = model
          .log()
          .findLast(({ level, module }) => level === 'ERROR' && module.endsWith('juju-log'));
        failures.set(`${key}: ${message.slice(0, 400)}`, junk.replace(/(.)\1{20,}/g, '$1…').slice(0, 300));
        break;
      }
    }
    await write(cluster, relation, owner, { [key]: good ?? '' });
    await model.settle({ retryFailed: true });
  }
  expect(keys).not.toEqual([]);
  expect(Object.fromEntries(failures)).toEqual({});
}

function deployKubernetes({ model }: MixedCluster, planes: number) {
  const config = { channel: '1.34/stable' };
  model.deploy(meddlesome(controlPlane), { units: planes, config });
  model.deploy(meddlesome(worker), { config });
  model.relate(`${CONTROL_PLANE}:kube-control`, WORKER);
}

test.each([
  ['a worker', `${WORKER}/0`, [`${CONTROL_PLANE}:kube-control`, WORKER]],
  ['the control plane', `${CONTROL_PLANE}/0`, [`${CONTROL_PLANE}:kube-control`, WORKER]],
  ['a control-plane peer', `${CONTROL_PLANE}/1`, [`${CONTROL_PLANE}:peer`]],
  ["the control plane's peers", CONTROL_PLANE, [`${CONTROL_PLANE}:peer`]],
  ["the integrator's peers", INTEGRATOR, [`${INTEGRATOR}:peers`]],
  ["the integrator's client", `${WORKER}/0`, [`${INTEGRATOR}:clients`, WORKER]],
  ['the integrator', `${INTEGRATOR}/0`, [`${INTEGRATOR}:clients`, CONTROL_PLANE]],
])(
  'no hook fails on the bag of %s',
  async (_, owner, ends) => {
    const cluster = new MixedCluster();
    const { model } = cluster;
    deployKubernetes(cluster, owner.endsWith('/1') ? 2 : 1);
    model.deploy(meddlesome(integrator), { trust: true });
    for (const application of [CONTROL_PLANE, WORKER]) model.relate(`${INTEGRATOR}:clients`, application);
    await model.settle();
    cluster.expectActive();
    await expectNoHookFails(cluster, model.relation(...ends).id, owner);
  },
  3_600_000,
);

test.each([
  ['easyrsa', 'certificates'],
  ['etcd', 'etcd'],
  ['containerd', 'container-runtime'],
  ['calico', 'cni'],
  ['balancer', 'loadbalancer-internal'],
  ['coredns', 'dns-provider'],
])(
  'no hook fails on the bag of %s',
  async (other, endpoint) => {
    const cluster = new MixedCluster({ onMachine: (machine) => machine.remove(PATHS.cniConfigs) });
    const { model } = cluster;
    deployKubernetes(cluster, 1);
    for (const kind of ['easyrsa', 'etcd', 'containerd', 'calico'] as const) cluster.add(kind);
    const address = JSON.stringify({ address: '192.168.0.200', error: null, error_message: null, error_fields: {} });
    cluster.add('balancer').setAppData(model.relate(`${CONTROL_PLANE}:loadbalancer-internal`, 'balancer'), {
      'response_api-server-internal': address,
    });
    const dns = cluster.add('balancer', 'coredns', { provides: { dns: 'kube-dns' } });
    dns.setUnitData(model.relate(`${CONTROL_PLANE}:dns-provider`, 'coredns'), {
      'sdn-ip': '10.152.183.53',
      domain: 'cluster.local',
    });
    model.relate(`${CONTROL_PLANE}:etcd`, 'etcd:db');
    for (const application of [CONTROL_PLANE, WORKER])
      for (const each of ['easyrsa', 'containerd', 'calico:cni']) model.relate(application, each);
    await cluster.settle();
    expect(model.status(`${CONTROL_PLANE}/0`)).toMatch(/^active/);

    const { machine } = model.unit(`${CONTROL_PLANE}/0`);
    const unit = model.units(other).find((each) => !each.principal || each.machine === machine).name;
    await expectNoHookFails(
      cluster,
      model.relation(`${CONTROL_PLANE}:${endpoint}`, other).id,
      other === 'balancer' ? other : unit,
    );
  },
  3_600_000,
);

test('no hook of the integrator fails on a request for a load balancer', async () => {
  const cluster = new MixedCluster();
  const { model } = cluster;
  model.deploy(integrator, { trust: true });
  const shop = cluster.add('pythonWorker', 'shop', { requires: { lb: 'loadbalancer' } });
  const relation = model.relate(INTEGRATOR, 'shop');
  const check = { protocol: 'http', port: 80, path: '/', interval: 5, retries: 2 };
  const request = {
    id: 'a',
    name: 'web',
    protocol: 'tcp',
    port_mapping: { 80: 80 },
    backends: ['192.168.0.77'],
    health_checks: [check],
    algorithm: [],
    sent_hash: 'a',
  };
  shop.setAppData(relation, { version: '1', request_web: JSON.stringify(request) });
  await model.settle();
  expect(JSON.parse(model.bag(relation, INTEGRATOR).response_web).address).toMatch(/^\d+\./);
  await expectNoHookFails(cluster, relation, 'shop');
}, 3_600_000);
