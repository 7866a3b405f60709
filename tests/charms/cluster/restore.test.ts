// The simulated etcd throws if a restored cluster starts beside one that has a quorum, which fails any of these tests.
import { describe, expect, test } from '@jest/globals';
import controlPlane from '../../../charms/kubernetes-control-plane/src/charm.js';
import worker from '../../../charms/kubernetes-worker/src/charm.js';
import { ETCD_DATA } from '../../../charms/shared/kubernetes/components/etcd.js';
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { giveSecret, LEADER, note, notes, PASSPHRASE, refusal, succeed } from './backups.js';
import { expectWhole, hasData, pass, plane, runHook, voters } from './membership.js';
import { Cluster, CONTROL_PLANE, WORKER } from './support.js';

const COMMAND = `juju run ${LEADER} restore confirm=true`;
const restartsOf = (cluster: Cluster, unit: string) =>
  [...new Set(cluster.restarts.flatMap((each) => (each.unit === unit ? each.service : [])))].sort();

async function withoutQuorum(planes = 3, lost = [1, 2]) {
  const cluster = await Cluster.deployed({ planes, workers: 1 });
  note(cluster, 'kept');
  for (const number of lost) cluster.model.powerOff(plane(number));
  // Another hook can take the place of the first `update-status`, and only the next then finds the quorum gone.
  const isKnown = () => cluster.nodes(CONTROL_PLANE).some((unit) => cluster.model.status(unit).startsWith('blocked'));
  await pass(cluster, 12, isKnown);
  cluster.mark();
  return cluster;
}

describe('two of three machines are lost', () => {
  test('a change that waits does not restart the only API server while the others join again', async () => {
    const cluster = await withoutQuorum();
    const { model, kubernetes } = cluster;
    await succeed(cluster, LEADER, 'restore', { confirm: true });
    await pass(cluster, 4);
    model.config(CONTROL_PLANE, { 'api-extra-args': 'v=4' });
    await pass(cluster, 1);
    cluster.mark();
    for (const number of [1, 2]) model.powerOn(plane(number));
    // Their hooks stop as soon as they have said that they are no voters.
    for (const number of [1, 2]) await model.step(plane(number));
    for (let round = 0; round < 20; round++) {
      model.advance(5);
      while (await model.step(plane(0)));
    }
    expect(model.status(plane(0))).toContain(`last working kube-apiserver; repair or remove ${plane(1)}, ${plane(2)}`);
    expect([restartsOf(cluster, plane(0)), kubernetes.readyApiServers().length]).toEqual([[], 1]);
    await expectWhole(cluster);
    expect(cluster.flags(plane(0), 'kube-apiserver').v).toBe('4');
  });

  test('the status names the command, which brings the data back while Juju still lists them', async () => {
    const cluster = await withoutQuorum();
    const { model, kubernetes } = cluster;
    expect(model.status(plane(0))).toMatch(new RegExp(`^blocked: etcd has no quorum; .*${COMMAND}$`));

    const { steps, source } = await succeed(cluster, LEADER, 'restore');
    expect(source).toContain(`the data of ${plane(0)}`);
    expect(steps).toContain(`go on without ${plane(1)}, ${plane(2)}`);
    await pass(cluster, 1);
    expect([cluster.restarts, kubernetes.readyApiServers()]).toEqual([[], []]);

    const results = await succeed(cluster, LEADER, 'restore', { confirm: true });
    await pass(cluster, 4);
    expect([model.status(plane(0)), model.status(`${WORKER}/0`)]).toEqual(
      Array(2).fill(expect.stringMatching(/^active/)),
    );
    expect([voters(cluster), notes(cluster)]).toEqual([[plane(0)], ['kept']]);
    expect(kubernetes.readyApiServers()).toHaveLength(1);
    expect(model.machine(plane(0)).listDirectory(`${results['replaced-data']}/member`)).toEqual(['snap', 'wal']);
    expect(restartsOf(cluster, `${WORKER}/0`)).toEqual(['kube-proxy', 'kubelet']);

    model.addUnit(CONTROL_PLANE);
    for (const number of [1, 2]) model.removeUnit(plane(number), { force: true });
    await expectWhole(cluster);
  });

  test('those that come back after all set their data aside, and join', async () => {
    const cluster = await withoutQuorum();
    const results = await succeed(cluster, LEADER, 'restore', { confirm: true });
    await pass(cluster, 3);
    note(cluster, 'later');
    for (const number of [1, 2]) cluster.model.powerOn(plane(number));
    await expectWhole(cluster);
    expect(notes(cluster)).toEqual(['kept', 'later']);
    expect(cluster.model.machine(plane(2)).fileMode(results['replaced-data'])).toBeDefined();
  });

  test('a leader that has no data has the survivor restore it', async () => {
    const cluster = await withoutQuorum();
    const [added] = cluster.model.addUnit(CONTROL_PLANE);
    cluster.model.setLeader(added);
    await pass(cluster, 2);
    await succeed(cluster, LEADER, 'restore', { confirm: true });
    await pass(cluster, 5);
    expect([voters(cluster), notes(cluster)]).toEqual([[plane(0), added], ['kept']]);
  });

  test('in the middle of a turn', async () => {
    const cluster = await Cluster.deployed({ workers: 1 });
    const { model, kubernetes } = cluster;
    model.config(CONTROL_PLANE, { 'api-extra-args': 'v=4' });
    while (cluster.restarts.length === 0) await runHook(cluster);
    const survivor = cluster.restarts[0].unit;
    const lost = cluster.nodes(CONTROL_PLANE).filter((unit) => unit !== survivor);
    for (const unit of lost) model.powerOff(unit);
    model.setLeader(survivor);
    await succeed(cluster, LEADER, 'restore', { confirm: true });
    await pass(cluster, 10, () => kubernetes.readyApiServers().length > 0);
    expect(voters(cluster)).toEqual([survivor]);
    for (const unit of lost) model.removeUnit(unit, { force: true });
    await expectWhole(cluster);
    expect(cluster.flags(survivor, 'kube-apiserver').v).toBe('4');
  });
});

describe('from a snapshot', () => {
  async function withSnapshot(planes = 3) {
    const cluster = await Cluster.deployed({ planes, workers: 1 });
    note(cluster, 'before');
    const { path } = await succeed(cluster, LEADER, 'snapshot');
    note(cluster, 'after');
    return { cluster, path };
  }

  test('every unit goes back, a later worker is let in again, and what was replaced can be restored too', async () => {
    const { cluster, path } = await withSnapshot();
    cluster.model.addUnit(WORKER);
    await cluster.model.settle();
    cluster.mark();
    const results = await succeed(cluster, LEADER, 'restore', { snapshot: ` ${path}\n`, confirm: true });
    await pass(cluster, 3);
    await expectWhole(cluster);
    expect(notes(cluster)).toEqual(['before']);
    const programs = ['apiserver', 'controller-manager', 'proxy', 'scheduler'].map((name) => `kube-${name}`);
    for (const unit of cluster.nodes(CONTROL_PLANE))
      expect(restartsOf(cluster, unit)).toEqual(['charmkit-reloader', 'etcd', ...programs, 'kubelet']);

    await succeed(cluster, LEADER, 'restore', {
      snapshot: `${results['replaced-data']}/member/snap/db`,
      confirm: true,
    });
    await pass(cluster, 3);
    await expectWhole(cluster);
    expect(notes(cluster)).toEqual(['before', 'after']);
  });

  test('a unit that was looking for etcd does not join the new one before it has stopped', async () => {
    const { cluster, path } = await withSnapshot(2);
    const { model } = cluster;
    for (const unit of [plane(0), plane(1)]) {
      await model.machine(unit).stopService('etcd');
      model.machine(unit).remove(ETCD_DATA);
    }
    await pass(cluster, 12);
    await succeed(cluster, LEADER, 'restore', { snapshot: path, confirm: true });
    while (!hasData(cluster, plane(0))) await model.step(plane(0));
    // In a hook that comes before its relation hooks, Juju gives it the founder's old databag.
    await succeed(cluster, plane(1), 'list-snapshots');
    await expectWhole(cluster);
    expect(notes(cluster)).toEqual(['before']);
  });

  test('a pause that has ended since does not come back with it', async () => {
    const cluster = await Cluster.deployed({ planes: 1, workers: 1 });
    const [unit] = cluster.nodes(WORKER);
    await succeed(cluster, unit, 'pause', { force: true });
    const { path } = await succeed(cluster, LEADER, 'snapshot');
    await succeed(cluster, unit, 'resume');
    await succeed(cluster, LEADER, 'restore', { snapshot: path, confirm: true });
    await pass(cluster, 3);
    const { spec } = cluster.kubernetes.store.get('nodes', cluster.model.machine(unit).hostname());
    expect(spec.unschedulable).toBe(false);
  });

  test('it survives a hook that is killed at any point', async () => {
    const { cluster, path } = await withSnapshot(2);
    const { model } = cluster;
    const results = await succeed(cluster, LEADER, 'restore', { snapshot: path, confirm: true });
    // Each hook gets one point further than the one before.
    for (const unit of [plane(0), plane(1)])
      for (let length = 1; length <= 90; length++) model.faults.kill((length * (length + 1)) / 2, { unit });
    await pass(cluster, 30);
    model.faults.clear();
    await expectWhole(cluster);
    expect(notes(cluster)).toEqual(['before']);
    expect(model.machine(plane(0)).readFile(`${results['replaced-data']}/member/snap/db`)).toContain('"after"');
  });

  test('if its founder is lost first, the others go on with their data', async () => {
    const { cluster, path } = await withSnapshot();
    const { model } = cluster;
    await succeed(cluster, LEADER, 'restore', { snapshot: path, confirm: true });
    model.powerOff(plane(0));
    model.setLeader(plane(1));
    await pass(cluster, 2);
    expect(model.status(plane(2))).toBe(`waiting: restoring: waiting for ${plane(0)} to start the new etcd`);
    expect(await refusal(cluster, LEADER, 'restore')).toContain(`if ${plane(0)} cannot finish it`);
    model.removeUnit(plane(0), { force: true });
    await pass(cluster, 2);
    await expectWhole(cluster);
    expect(notes(cluster)).toEqual(['before', 'after']);
  });

  test('if its founder is a leader that is removed first, the others come back to let it leave', async () => {
    const { cluster, path } = await withSnapshot();
    const { model, kubernetes } = cluster;
    await succeed(cluster, LEADER, 'restore', { snapshot: path, confirm: true });
    for (const unit of [plane(1), plane(2)]) while (!model.status(unit).includes('restoring')) await model.step(unit);
    expect(kubernetes.readyApiServers()).toEqual([]);
    model.removeUnit(plane(0));
    await pass(cluster, 2);
    await expectWhole(cluster);
    expect(notes(cluster)).toEqual(['before', 'after']);
  });

  test('what cannot be restored is refused, and nothing changes', async () => {
    const { cluster, path } = await withSnapshot(2);
    const machine = cluster.model.machine(LEADER);
    const { content } = machine.files.get(path);
    const files = {
      '/tmp/changed': content.replace('before', 'bef0re'),
      '/tmp/short': content.slice(0, 1000),
      '/tmp/text': 'hello',
    };
    for (const [name, text] of Object.entries(files)) machine.files.set(name, { content: text, mode: 0o600 });
    cluster.mark();
    for (const [snapshot, reason] of [
      [undefined, 'etcd has a quorum, so there is nothing to bring back'],
      ['', 'it must be an absolute path'],
      ['/tmp/none', `${plane(0)} has no such file`],
      ['/tmp/changed', 'is damaged: its content does not match its checksum'],
      ['/tmp/short', 'is damaged: it is cut short'],
      ['/tmp/text', 'is damaged: it is not an etcd database'],
      ['s3://backups/a.db', 's3 is not related'],
    ]) {
      const params = snapshot === undefined ? {} : { snapshot };
      expect(await refusal(cluster, LEADER, 'restore', { ...params, confirm: true })).toContain(reason);
    }
    expect(await refusal(cluster, plane(1), 'restore')).toContain('run it on the leader');
    await cluster.model.settle();
    expect([cluster.restarts, notes(cluster), machine.listDirectory('/var/lib/etcd')]).toEqual([
      [],
      ['before', 'after'],
      ['charmkit'],
    ]);
  });
});

test('a snapshot and the exported identity are enough for a new model', async () => {
  const old = await Cluster.deployed({ planes: 2, workers: 1 });
  note(old, 'kept');
  giveSecret(old, 'backup-secret', { passphrase: PASSPHRASE });
  const { identity, cluster: name } = await succeed(old, LEADER, 'export-identity');
  const { path } = await succeed(old, LEADER, 'snapshot');
  const oldMachine = old.model.machine(LEADER);
  const snapshot = oldMachine.files.get(path);

  const cluster = new Cluster({ uuid: '12345678-0000-4000-8000-000000654321' });
  const { model, kubernetes } = cluster;
  const config = { channel: '1.29/stable' };
  const uri = model.addSecret('lost', { identity, passphrase: 'a wrong guess' });
  model.deploy(controlPlane, { units: 2, config: { ...config, 'restore-secret': uri, 'service-cidr': '10.9.0.0/24' } });
  model.deploy(worker, { config });
  model.relate(`${CONTROL_PLANE}:kube-control`, WORKER);
  await pass(cluster, 1);
  expect(model.status(LEADER)).toContain(`run: juju grant-secret ${uri} ${CONTROL_PLANE}`);
  model.grantSecret('lost', CONTROL_PLANE);
  await pass(cluster, 1);
  expect(model.status(LEADER)).toContain('its passphrase is wrong, or its identity is damaged');
  const asSaved = `\uFEFF${identity.replace(/.{70}/g, '$&\r\n  ')}\r\n`;
  model.updateSecret('lost', { identity: asSaved, passphrase: `${PASSPHRASE.normalize('NFD')}\r\n` });
  await pass(cluster, 2);
  expect(model.status(plane(1))).toBe(
    `blocked: this cluster waits for its data; run: juju run ${LEADER} restore snapshot=PATH`,
  );
  expect(cluster.nodes(CONTROL_PLANE).filter((unit) => hasData(cluster, unit))).toEqual([]);

  model.machine(LEADER).files.set('/home/ubuntu/saved.db', snapshot);
  const params = { snapshot: '/home/ubuntu/saved.db', confirm: true };
  expect(await refusal(cluster, LEADER, 'restore', params)).toContain('it needs service-cidr=10.152.183.0/24');
  model.config(CONTROL_PLANE, { 'service-cidr': null });
  await pass(cluster, 1);
  await succeed(cluster, LEADER, 'restore', params);
  await pass(cluster, 3);
  await expectWhole(cluster);
  expect(notes(cluster)).toEqual(['kept']);
  expect(model.machine(LEADER).hostname()).not.toBe(oldMachine.hostname());
  for (const file of [PATHS.ca, PATHS.serviceAccountKey, PATHS.adminKubeconfig])
    expect(model.machine(plane(1)).readFile(file)).toBe(oldMachine.readFile(file));
  expect(cluster.flags(plane(1), 'kube-controller-manager')['cluster-name']).toBe(name);
  expect(kubernetes.store.get('services', 'kube-dns', 'kube-system').spec.clusterIP).toBe('10.152.183.10');

  const stranger = await Cluster.deployed({ planes: 1, workers: 1 }, { uuid: '12345678-0000-4000-8000-000000111111' });
  stranger.model.machine(LEADER).files.set(params.snapshot, snapshot);
  expect(await refusal(stranger, LEADER, 'restore', params)).toContain(`it is of the cluster ${name}, and this is`);
});
