import { beforeEach, describe, expect, test } from '@jest/globals';
import { X509Certificate } from 'node:crypto';
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { Cluster, CONTROL_PLANE, daemon, WORKER } from './support.js';
import { step } from '../../support/steps.js';

const LEADER = `${CONTROL_PLANE}/leader`;
let cluster: Cluster;

const store = () => cluster.kubernetes.store;
const service = (name: string, namespace = 'default') => store().get('services', name, namespace);
const serviceCidrs = () => store().list('servicecidrs');
const setRange = (ranges: string) => cluster.change(CONTROL_PLANE, { 'service-cidr': ranges });
const migrate = (params = {}) => cluster.model.run(LEADER, 'migrate-service-cidr', params);
const flagsOf = (program: string) =>
  cluster.nodes(CONTROL_PLANE).map((unit) => cluster.flags(unit, program)['service-cluster-ip-range']);

function addService(name: string, spec: object) {
  store().put({ apiVersion: 'v1', kind: 'Service', metadata: { name, namespace: 'default' }, spec });
}

const certifies = (address: string) =>
  cluster.nodes(CONTROL_PLANE).every((unit) => {
    const pem = cluster.model.machine(unit).process(daemon('kube-apiserver')).readFile(PATHS.serverCertificate);
    return new X509Certificate(pem).checkIP(address) !== undefined;
  });

async function expectRefused(ranges: string, message: RegExp) {
  const revision = store().revision;
  await setRange(ranges);
  for (const unit of cluster.nodes(CONTROL_PLANE)) expect(cluster.model.status(unit)).toMatch(message);
  expect([cluster.restarts, store().revision]).toEqual([[], revision]);
}

describe('on 1.29', () => {
  beforeEach(async () => {
    cluster = await Cluster.deployed({ planes: 2, workers: 1 });
    addService('web', { clusterIP: '10.152.183.200' });
  });

  test('a range that cannot be used blocks and changes nothing', async () => {
    await step.each([
      ['10.152.183.0', /^blocked: service-cidr is "10.152.183.0", but a range is/],
      ['10.0.0.0/8', /too large for Kubernetes; give it a prefix from \/12 to \/28/],
      ['192.168.8.0/24', /overlaps the node network \(192.168.0.0\/20\)/],
      ['fd00::/112,10.152.183.0/24', /put an IPv4 range first/],
      ['10.152.183.0/24,10.96.0.0/24', /only one range of each IP family.*1\.33/],
      ['10.152.183.0/25', /changes the address of 1 Service.*a move needs Kubernetes 1\.33/],
    ])('%s', expectRefused);
  });

  test('a range that holds a pod is refused', async () => {
    const metadata = { name: 'far', namespace: 'default' };
    store().put({ apiVersion: 'v1', kind: 'Pod', metadata, status: { podIPs: [{ ip: '10.152.7.7' }] } });
    await expectRefused('10.152.0.0/16', /overlaps the address of pod default\/far \(10.152.7.7\)/);
  });

  test('the action moves nothing', async () => {
    await setRange('10.96.0.0/24');
    expect(await migrate({ confirm: true })).toMatchObject({
      status: 'failed',
      message: expect.stringContaining('needs Kubernetes 1.33'),
    });
  });

  test('a widening that is set back before the flags change leaves no trace', async () => {
    cluster.mark();
    cluster.model.config(CONTROL_PLANE, { 'service-cidr': '10.152.180.0/22' });
    await cluster.model.settle({ until: () => cluster.restarts.length > 0 });
    await setRange(' 10.152.183.0/24\r\n');
    cluster.expectActive();
    expect([flagsOf('kube-apiserver'), certifies('10.152.180.1')]).toEqual([Array(2).fill('10.152.183.0/24'), false]);
  });

  test('widening certifies the new address everywhere before any API server has the range', async () => {
    cluster.mark();
    cluster.model.config(CONTROL_PLANE, { 'service-cidr': '10.152.183.0/23' });
    while (await cluster.model.step()) {
      expect(certifies('10.152.183.1')).toBe(true);
      if (flagsOf('kube-apiserver').includes('10.152.182.0/23')) expect(certifies('10.152.182.1')).toBe(true);
    }
    cluster.expectActive();
    expect([...flagsOf('kube-apiserver'), ...flagsOf('kube-controller-manager')]).toEqual(
      Array(4).fill('10.152.182.0/23'),
    );
    expect(cluster.fewestReadyApiServers).toBe(1);
    expect(cluster.restartedUnits()).not.toContain(`${WORKER}/0`);
    const addresses = [service('kubernetes'), service('kube-dns', 'kube-system'), service('web')];
    expect(addresses.map(({ spec }) => spec.clusterIP)).toEqual(['10.152.183.1', '10.152.183.10', '10.152.183.200']);
  });
});

test('from 1.33, the range is widened, added to and moved', async () => {
  const cidrs = () =>
    Object.fromEntries(serviceCidrs().map(({ metadata, spec }) => [metadata.name, spec.cidrs.join()]));

  cluster = await Cluster.deployed({ planes: 2, workers: 1, channel: '1.33/stable' });
  addService('web', { type: 'NodePort', clusterIP: '10.152.183.200', ports: [{ port: 80, nodePort: 30080 }] });
  addService('headless', { clusterIP: 'None' });

  await step(
    'a widening resumes when the API server is slow to return, and replaces the default ServiceCIDR',
    async () => {
      let away = true;
      cluster.model.serve(
        (url) => away && url.includes('/servicecidrs') && flagsOf('kube-apiserver')[0] === '10.152.182.0/23',
        () => ({ status: 0, headers: {}, body: 'connect ECONNREFUSED' }),
      );
      cluster.model.config(CONTROL_PLANE, { 'service-cidr': '10.152.182.0/23' });
      await cluster.model.settle({ until: () => /step 4\/4.*ECONNREFUSED/.test(cluster.model.status(LEADER)) });
      expect(cidrs().kubernetes).toBe('10.152.183.0/24');
      expect((await cluster.model.run(LEADER, 'upgrade')).message).toMatch(/service-cidr is changing.*wait/);
      cluster.model.config(CONTROL_PLANE, { 'service-cidr': '10.97.0.0/24' });
      expect((await migrate({ confirm: true })).message).toMatch(/changing to 10.152.182.0.*then confirm the next/);
      cluster.model.config(CONTROL_PLANE, { 'service-cidr': '10.152.182.0/23' });

      away = false;
      await cluster.model.settle();
      cluster.expectActive();
      expect(cidrs().kubernetes).toBe('10.152.182.0/23');
      expect(cluster.flags(LEADER, 'kube-apiserver')['feature-gates']).toBe('DisableAllocatorDualWrite=true');
    },
  );

  await step('adding a range restarts nothing', async () => {
    await setRange('10.152.182.0/23, 10.100.0.0/24');
    cluster.expectActive();
    expect(cluster.restarts).toEqual([]);
    expect(cidrs()).toEqual({ kubernetes: '10.152.182.0/23', 'charmkit-10-100-0-0-24': '10.100.0.0/24' });
    addService('extra', { clusterIP: '10.100.0.50' });
  });

  await step('a move blocks with a count, and its action only lists', async () => {
    await expectRefused('10.96.0.0/24,10.100.0.0/24', /address of 4 Service.*leader migrate-service-cidr$/);
    const revision = store().revision;
    const { results } = await migrate();
    await cluster.model.settle();
    expect(results.services.split('\n')).toEqual([
      'default/kubernetes 10.152.183.1 -> 10.96.0.1',
      'kube-system/kube-dns 10.152.183.10 -> 10.96.0.10',
      'kube-system/metrics-server 10.152.183.17',
      'default/web 10.152.183.200',
    ]);
    expect(results.steps).toMatch(/^1\. .*certificates\n(.*\n){4}6\. .*DNS address$/);
    expect([cluster.restarts, store().revision]).toEqual([[], revision]);
  });

  await step('a policy that would stop the move half-way stops the action', async () => {
    let strict = true;
    const body = JSON.stringify({ reason: 'Forbidden', message: 'Use of external IPs is denied' });
    cluster.model.serve(
      (url) => strict && url.includes('/services/kube-dns?dryRun'),
      () => ({ status: 403, headers: {}, body }),
    );
    const { status, message } = await migrate({ confirm: true });
    strict = false;
    expect([status, message]).toEqual(['failed', expect.stringMatching(/^nothing was changed.*kube-dns.*denied/)]);
  });

  await step('a confirmed move survives the loss of its leader while a Service has no address', async () => {
    const { model } = cluster;
    const { uid } = service('web').metadata;
    const { results } = await migrate({ confirm: true });
    const [holder, path] = results.backup.split(':');
    const backup = model.machine(holder).files.get(path);
    expect([backup.mode, JSON.parse(backup.content).items.length]).toEqual([0o600, 6]);

    let cut = true;
    model.serve(
      (url) => cut && url.includes('/services/web') && service('web').spec.type === 'ExternalName',
      () => ({ status: 0, headers: {}, body: 'socket hang up' }),
    );
    await model.settle({ until: () => model.status(LEADER).includes('socket hang up') });
    cut = false;
    model.setLeader(cluster.nodes(CONTROL_PLANE).find((unit) => unit !== holder));
    model.faults.failCommit({ unit: model.unit(LEADER).name });
    await model.settle({ order: 'random' });

    cluster.expectActive();
    expect(service('web')).toMatchObject({
      metadata: { uid, annotations: {} },
      spec: { type: 'NodePort', ports: [{ port: 80, nodePort: 30080 }] },
    });
    expect(service('web').spec.clusterIP).toMatch(/^10\.(96|100)\.0\./);
    expect(service('metrics-server', 'kube-system').spec.clusterIP).toMatch(/^10\.(96|100)\.0\./);
    expect(service('kubernetes').spec).toMatchObject({ clusterIP: '10.96.0.1', externalIPs: ['10.152.183.1'] });
    expect([service('extra').spec.clusterIP, service('headless').spec.clusterIP]).toEqual(['10.100.0.50', 'None']);
    expect([certifies('10.152.183.1'), certifies('10.96.0.1')]).toEqual([true, true]);
    expect(cidrs().kubernetes).toBe('10.96.0.0/24');
    for (const unit of cluster.nodes()) {
      const config = model.machine(unit).process(daemon('kubelet')).readFile(PATHS.kubeletConfig);
      expect(JSON.parse(config).clusterDNS).toEqual(['10.96.0.10']);
    }
    await model.checkIdempotent();
  });

  await step('the old addresses are released only when no pod from before is left', async () => {
    const elder = { name: 'elder', namespace: 'default' };
    const pod = store().put({ apiVersion: 'v1', kind: 'Pod', metadata: elder });
    pod.metadata.creationTimestamp = new Date(0).toISOString();
    expect((await migrate({ confirm: true })).results['pods-from-before']).toBe('default/elder');
    expect((await migrate({ release: true })).message).toMatch(/1 pod.*such as default\/elder/);

    store().delete('pods', 'elder', 'default');
    expect((await migrate({ release: true })).results.result).toMatch(/^released 10.152.183.1\b/);
    expect(service('kubernetes').spec.externalIPs).toEqual([]);
  });

  await step('a unit that is added later has the new range, and the old address in its certificate', async () => {
    cluster.model.addUnit(CONTROL_PLANE);
    await cluster.model.settle();
    cluster.expectActive();
    expect([flagsOf('kube-apiserver'), certifies('10.152.183.1')]).toEqual([Array(3).fill('10.96.0.0/24'), true]);
  });
});
