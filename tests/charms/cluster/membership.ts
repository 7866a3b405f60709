import { expect } from '@jest/globals';
import { X509Certificate } from 'node:crypto';
import { ETCD_DATA } from '../../../charms/shared/kubernetes/components/etcd.js';
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { CONTROL_PLANE, WORKER, type Cluster } from './support.js';

export const plane = (number: number) => `${CONTROL_PLANE}/${number}`;

/** Runs one hook. The only one that may fail is the `stop` of a unit that the cluster still needs. */
export async function runHook({ model }: Cluster): Promise<boolean> {
  const hook = await model.step();
  if (hook?.result === 'failed' && !hook.faulted && !hook.refused) {
    const { message } = model.log().findLast(({ level, module }) => level === 'ERROR' && module.endsWith('juju-log'));
    expect(`${hook.name}: ${message}`).toMatch(/^stop: .*this unit cannot leave yet/);
  }
  return hook !== undefined;
}

/** Lets time pass as in Juju, with `update-status` every five minutes, until `done` holds. */
export async function pass(cluster: Cluster, minutes: number, done = () => false): Promise<void> {
  const { model } = cluster;
  const end = model.now() + minutes * 60_000;
  for (let nextStatus = model.now() + 300_000; model.now() < end && !done();) {
    const until = model.now() + 60_000;
    while (model.now() < until && (await runHook(cluster)));
    if (done()) return;
    model.advance(20);
    if (model.now() < nextStatus) continue;
    model.updateStatus();
    nextStatus += 300_000;
  }
}

export const hasData = ({ model }: Cluster, unit: string) => model.machine(unit).fileMode(ETCD_DATA) !== undefined;

export const voters = ({ kubernetes }: Cluster) =>
  kubernetes.etcd.members.flatMap(({ name, isLearner }) => (isLearner ? [] : name.replace(/-(\d+)$/, '/$1'))).sort();

/** Stand-ins, which set no status, are left out. */
const unsettled = ({ model }: Cluster) =>
  model
    .units()
    .filter(
      ({ name, life, workload }) =>
        /^(kubernetes|azure)-/.test(name) && (life !== 'alive' || workload.current !== 'active'),
    )
    .map(({ name }) => `${name} ${model.status(name)}`);

export const isAtRest = (cluster: Cluster) => unsettled(cluster).length === 0;

/** etcd, the API servers, the Nodes and the workers' proxies are those of exactly the units that Juju has. */
export async function expectWhole(cluster: Cluster): Promise<void> {
  const { model, kubernetes } = cluster;
  await pass(cluster, 20, () => isAtRest(cluster));
  expect(unsettled(cluster)).toEqual([]);
  await model.settle();
  const planes = cluster.nodes(CONTROL_PLANE).sort();
  expect(voters(cluster)).toEqual(planes);
  expect(kubernetes.etcd.members).toHaveLength(planes.length);
  expect(kubernetes.readyApiServers()).toHaveLength(planes.length);
  const names = [...planes, ...cluster.nodes(WORKER)].map((unit) => model.machine(unit).hostname());
  expect(
    kubernetes.store
      .list('nodes')
      .map(({ metadata }) => metadata.name)
      .sort(),
  ).toEqual(names.sort());

  const addresses = planes.map((unit) => model.machine(unit).address);
  for (const worker of cluster.nodes(WORKER)) {
    const machine = model.machine(worker);
    const { backends } = JSON.parse(machine.readFile('/root/cdk/api-proxy.json'));
    expect(backends).toEqual(addresses.map((address) => `https://${address}:6443`).sort());
    const { publicKey } = new X509Certificate(machine.readFile(PATHS.ca));
    for (const unit of planes) {
      const certificate = new X509Certificate(model.machine(unit).readFile(PATHS.serverCertificate));
      expect([certificate.verify(publicKey), certificate.checkIP(model.machine(unit).address)]).toEqual([
        true,
        model.machine(unit).address,
      ]);
    }
  }
  const { results } = await model.run(`${CONTROL_PLANE}/leader`, 'get-kubeconfig');
  expect(addresses).toContain(/https:\/\/([\d.]+):6443/.exec(String(results.kubeconfig))[1]);
}
