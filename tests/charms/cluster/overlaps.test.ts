// Two long changes at once. Both must end, with no help from the operator but running a refused action again.
import { expect, test } from '@jest/globals';
import { providerApplies, relateProvider } from './cloud-provider.js';
import { expectWhole, isAtRest, pass, runHook } from './membership.js';
import { Cluster, CONTROL_PLANE } from './support.js';

const LEADER = `${CONTROL_PLANE}/leader`;

interface Change {
  begin(cluster: Cluster): unknown;
  /** The operator's action. It is tried again for as long as it gives false. */
  confirm?(cluster: Cluster): Promise<boolean>;
  isDone(cluster: Cluster): boolean;
}

const everywhere = (cluster: Cluster, holds: (unit: string) => boolean) => cluster.nodes(CONTROL_PLANE).every(holds);
const dnsService = ({ kubernetes }: Cluster) => kubernetes.store.get('services', 'kube-dns', 'kube-system').spec;

async function succeeds({ model }: Cluster, action: string, params = {}) {
  return model.unit(LEADER).life === 'alive' && (await model.run(LEADER, action, params)).status === 'completed';
}

const upgradeTo = (minor: string): Change => ({
  begin: ({ model }) => model.config(CONTROL_PLANE, { channel: `${minor}/stable` }),
  confirm: (cluster) => succeeds(cluster, 'upgrade'),
  isDone: (cluster) =>
    everywhere(cluster, (unit) => cluster.model.machine(unit).snaps.get('kube-apiserver')?.version === `${minor}.0`),
});

const rangeOf = (range: string): Change => ({
  begin: ({ model }) => model.config(CONTROL_PLANE, { 'service-cidr': range }),
  isDone: (cluster) =>
    everywhere(cluster, (unit) => cluster.flags(unit, 'kube-apiserver')['service-cluster-ip-range'] === range),
});

const CHANGES = {
  'an upgrade': upgradeTo('1.34'),
  'the upgrade that allows it': upgradeTo('1.33'),
  'a wider range': rangeOf('10.152.182.0/23'),
  'an added range': {
    ...rangeOf('10.152.183.0/24,10.96.0.0/24'),
    isDone: ({ kubernetes }) => kubernetes.store.get('servicecidrs', 'charmkit-10-96-0-0-24') !== undefined,
  },
  'a move': {
    ...rangeOf('10.96.0.0/24'),
    confirm: (cluster) => succeeds(cluster, 'migrate-service-cidr', { confirm: true }),
    isDone: (cluster) => rangeOf('10.96.0.0/24').isDone(cluster) && dnsService(cluster).clusterIP === '10.96.0.10',
  },
  'a DNS swap': {
    begin: ({ model }) => model.config(CONTROL_PLANE, { 'dns-provider': 'kube-dns' }),
    isDone: (cluster) => dnsService(cluster).selector['app.kubernetes.io/name'] === 'kube-dns',
  },
  'a hand-over': {
    begin: relateProvider,
    confirm: (cluster) => providerApplies(cluster, { tags: 'theirs' }),
    isDone: ({ kubernetes }) => kubernetes.controllers.cloud.config()?.tags === 'theirs',
  },
  'new machines': {
    begin(cluster) {
      const old = cluster.nodes(CONTROL_PLANE);
      cluster.model.addUnit(CONTROL_PLANE, { units: 2 });
      for (const unit of old) cluster.model.removeUnit(unit);
    },
    isDone: (cluster) => everywhere(cluster, (unit) => Number(unit.split('/')[1]) >= 2),
  },
} satisfies Record<string, Change>;
type Name = keyof typeof CHANGES;

/** The first change, how many hooks it has run, and the second. */
type Case = [Name, number, Name];
const USUAL: Case[] = [
  ['an upgrade', 0, 'a move'],
  ['an upgrade', 12, 'a move'],
  ['a move', 0, 'an upgrade'],
  ['a move', 25, 'an upgrade'],
  ['an upgrade', 6, 'a wider range'],
  ['a move', 3, 'the upgrade that allows it'],
  ['an added range', 3, 'the upgrade that allows it'],
  ['a move', 25, 'a DNS swap'],
  ['a hand-over', 6, 'an upgrade'],
  ['an upgrade', 12, 'new machines'],
  ['a move', 25, 'new machines'],
];
const ON_ONE_VERSION: Name[] = ['an upgrade', 'a wider range', 'a move', 'a DNS swap', 'a hand-over', 'new machines'];
const isRange = (name: Name) => name === 'a wider range' || name === 'a move';

/** `OVERLAPS=all` runs every pair, in both orders and at three stages. */
const ALL = ON_ONE_VERSION.flatMap((first) =>
  ON_ONE_VERSION.filter((second) => second !== first && !(isRange(first) && isRange(second))).flatMap((second) =>
    [0, 12, 35].map((hooks): Case => [first, hooks, second]),
  ),
);

test.each(process.env.OVERLAPS === 'all' ? ALL : USUAL)('%s, and %i hooks later %s', async (first, hooks, second) => {
  const channel = second === 'the upgrade that allows it' ? '1.32/stable' : '1.33/stable';
  const cluster = await Cluster.deployed({ planes: 2, workers: 1, channel }, { seed: hooks + 1 });
  const changes: Change[] = [CHANGES[first], CHANGES[second]];
  const unconfirmed = new Set(changes);
  async function confirm(change: Change) {
    if (unconfirmed.has(change) && ((await change.confirm?.(cluster)) ?? true)) unconfirmed.delete(change);
  }

  changes[0].begin(cluster);
  if (hooks > 0) await confirm(changes[0]);
  for (let count = 0; count < hooks; count++) await runHook(cluster);
  changes[1].begin(cluster);
  const isOver = () => changes.every((change) => change.isDone(cluster)) && isAtRest(cluster);
  for (let minute = 0; minute < 25 && !isOver(); minute++) {
    for (const change of changes) await confirm(change);
    await pass(cluster, 1, isOver);
  }
  await expectWhole(cluster);
  expect(changes.map((change) => change.isDone(cluster))).toEqual([true, true]);
  expect(cluster.fewestReadyApiServers).toBeGreaterThan(0);
});

test('a move that awaits its confirmation holds no other setting back', async () => {
  const cluster = await Cluster.deployed({ planes: 1, workers: 1, channel: '1.33/stable' });
  await cluster.change(CONTROL_PLANE, { 'service-cidr': '10.96.0.0/24', 'api-extra-args': 'v=3' });
  expect(cluster.flags(LEADER, 'kube-apiserver')).toMatchObject({
    v: '3',
    'service-cluster-ip-range': '10.152.183.0/24',
  });
  expect(cluster.model.status(LEADER)).toMatch(/^blocked: service-cidr .* migrate-service-cidr$/);
});

test('a DNS swap leaves the DNS Service alone while an interrupted move has taken its address', async () => {
  const cluster = await Cluster.deployed({ planes: 1, workers: 1, channel: '1.33/stable' });
  const { model, kubernetes } = cluster;
  await cluster.change(CONTROL_PLANE, { 'service-cidr': '10.96.0.0/24' });
  await CHANGES['a move'].confirm(cluster);
  let isCut = true;
  const isParked = () => dnsService(cluster).type === 'ExternalName';
  const stored = () => JSON.stringify(kubernetes.store.get('services', 'kube-dns', 'kube-system'));
  model.serve(
    (url) => isCut && isParked() && /\/services\/kube-dns\??$/.test(url),
    ({ method }) => (method === 'PUT' ? undefined : { body: stored() }),
  );
  await model.settle({ until: isParked });
  CHANGES['a DNS swap'].begin(cluster);
  await pass(cluster, 1);
  expect(isParked()).toBe(true);

  isCut = false;
  await expectWhole(cluster);
  expect([CHANGES['a move'].isDone(cluster), CHANGES['a DNS swap'].isDone(cluster)]).toEqual([true, true]);
});
