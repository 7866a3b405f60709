// Three control-plane units and a worker, and then a new model with one unit. Each test starts where the last ended.
import { expect } from '@jest/globals';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BUSYBOX, Cluster, CONTROL_PLANE, NO_ADDONS, NO_SOAK, WORKER, type Member } from './support/cluster.js';
import { eventually, packed, useController } from './support/controller.js';

const LEADER = `${CONTROL_PLANE}/leader`;
const PASSPHRASE = 'correct horse battery staple';
const CACHING = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubelet', 'kube-proxy'];
const MINUTES = 60_000;

const local = useController('--kubernetes', '1.34');
const cluster = new Cluster(local);

async function succeed(action: string, ...params: string[]) {
  const { status, message, results } = await local.run(LEADER, action, ...params);
  expect({ status, message }).toMatchObject({ status: 'completed' });
  return results as Record<string, string>;
}

const note = (name: string) => cluster.kubectl(`create secret generic ${name} --from-literal=text=${name}`);
const notes = async () =>
  (await cluster.get('secrets')).items.map(({ data }) => Buffer.from(data.text, 'base64').toString());
const revision = async () =>
  Number(JSON.parse(await cluster.kubectl('get --raw /api/v1/namespaces')).metadata.resourceVersion);
const leader = async () => (await cluster.members(CONTROL_PLANE)).find((member) => member.leader);
/** The first answer from a restored etcd, which its revision tells from the one before. */
async function restoredNotes(before: number) {
  await eventually('a restored etcd to serve', async () => (await revision()) > before + 1e5, 2 * MINUTES);
  return notes();
}

/** Unlike `wait`, it does not mind the units whose machines are gone. */
const areActive = (members: Member[]) =>
  eventually(
    'the units to be active',
    async () => {
      const now = (await cluster.members()).filter(({ unit }) => members.some((member) => member.unit === unit));
      expect(now.filter(({ status }) => status !== 'active')).toEqual([]);
      return true;
    },
    2 * MINUTES,
  );

/** It needs the controller manager, the scheduler and a kubelet. */
async function expectScheduled(name: string, tolerations = []) {
  const container = { name, image: BUSYBOX, command: ['sleep', '86400'] };
  const template = { metadata: { labels: { app: name } }, spec: { containers: [container], tolerations } };
  const spec = { selector: { matchLabels: { app: name } }, template };
  await cluster.apply({ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name }, spec });
  await eventually(`a pod of ${name} to run`, async () => (await cluster.get(`deploy ${name}`)).status.readyReplicas);
}

/** The machine goes without a word to anyone, and Juju still lists it. */
const destroy = ({ machine }: Member) =>
  local.attempt('exec', '--machine', machine, '--', 'rm -rf /var/lib/etcd; systemctl poweroff --force');

local.test('every unit goes back to a snapshot, pods keep running, and new ones are scheduled and found', async () => {
  await local.juju('deploy', packed(CONTROL_PLANE), '-n', '3', ...NO_SOAK, ...NO_ADDONS);
  await local.juju('deploy', packed(WORKER), ...NO_SOAK);
  await local.juju('integrate', `${CONTROL_PLANE}:kube-control`, WORKER);
  const members = await cluster.settle();
  const born = await cluster.runPod('witness', 'head -c 8 /dev/urandom | md5sum | tee /tmp/born');
  await note('before');
  const { path, sha256 } = await succeed('snapshot');
  expect(await cluster.on(await leader(), `sha256sum <${path}; stat -c %a ${path}`)).toBe(`${sha256}  -\n600`);
  await note('after');
  // CoreDNS sees a revision that the restored store would take long to reach by itself.
  const headless = (name: string) => ({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name },
    spec: { clusterIP: 'None' },
  });
  const items = Array.from({ length: 300 }, (_, number) => headless(`s${number}`));
  await cluster.kubectl(
    `create --validate=false -f - <<'END'\n${JSON.stringify({ apiVersion: 'v1', kind: 'List', items })}\nEND`,
  );

  await cluster.on(
    await leader(),
    `cp ${path} /root/bad.db; printf x | dd of=/root/bad.db bs=1 seek=20001 conv=notrunc`,
  );
  expect((await local.run(LEADER, 'restore', 'snapshot=/root/bad.db', 'confirm=true')).message).toContain('is damaged');

  const restarted = await cluster.watchRestarts(CACHING);
  await succeed('restore', `snapshot=${path}`, 'confirm=true');
  expect(await restoredNotes(0)).toEqual(['before']);
  await cluster.kubectl('create service clusterip fresh --tcp=80');
  const { clusterIP } = (await cluster.get('service fresh')).spec;
  await expectScheduled('first');
  const lookUp = 'exec witness -- timeout 3 nslookup fresh.default.svc.cluster.local || true';
  await eventually(
    'the running CoreDNS to know a new Service',
    async () => (await cluster.kubectl(lookUp)).includes(clusterIP),
    MINUTES,
  );
  const programsOf = (unit: string) => (unit.startsWith(WORKER) ? CACHING.slice(-2) : CACHING);
  const all = members.flatMap(({ unit }) => programsOf(unit).map((name) => `${unit} ${name}`));
  await eventually('the restarts', async () => (expect(await restarted()).toEqual(all), true));
  await cluster.settle();
  expect(await cluster.kubectl('exec witness -- cat /tmp/born')).toBe(born);
  const read = 'KUBECONFIG=/root/.kube/config kubectl get secrets -o name';
  const seen = await cluster.onEach(await cluster.members(CONTROL_PLANE), read);
  expect(Object.values(seen)).toEqual(Array(3).fill('secret/before'));
});

local.test('two of three machines are destroyed, and one action brings the data back', async () => {
  await note('latest');
  const [written, before] = [await notes(), await revision()];
  const lost = (await cluster.members(CONTROL_PLANE)).filter((member) => !member.leader);
  const survivors = [await leader(), ...(await cluster.members(WORKER))];
  await Promise.all(lost.map(destroy));
  await local.juju('model-config', 'update-status-hook-interval=5s');
  const command = `juju run ${LEADER} restore confirm=true`;
  await eventually(
    'the status to name the command',
    async () => (await leader()).message.includes(command),
    3 * MINUTES,
  );
  await local.juju('model-config', 'update-status-hook-interval=5m');

  const results = await succeed('restore', 'confirm=true');
  expect(results.steps).toContain(`go on without ${lost.map(({ unit }) => unit).join(', ')}`);
  expect(await restoredNotes(before)).toEqual(written);
  await expectScheduled('second');
  await areActive(survivors);
  expect(await cluster.members(CONTROL_PLANE)).toHaveLength(3);
  const kept = `${results['replaced-data']}/member/snap/db`;
  expect((await succeed('restore', `snapshot=${kept}`)).result).toContain('nothing has changed');
});

local.test('a snapshot and the exported identity bring the cluster back in a new model', async () => {
  const backup = await local.juju('add-secret', 'backup', `passphrase=${PASSPHRASE}`);
  await local.juju('grant-secret', 'backup', CONTROL_PLANE);
  await local.juju('config', CONTROL_PLANE, `backup-secret=${backup.trim()}`);
  const { identity } = await succeed('export-identity');
  const { path } = await succeed('snapshot');
  const token = await cluster.kubectl('create token default');
  const [old, written, before] = [await leader(), await notes(), await revision()];
  const snapshot = await cluster.on(old, `gzip <${path} | base64 -w0`);
  expect(await local.juju('debug-log', '--lines', '100000')).not.toContain(PASSPHRASE);
  await Promise.all([old, ...(await cluster.members(WORKER))].map(destroy));

  await local.juju('add-model', 'anew');
  mkdirSync(join(local.directory, 'saved'));
  const file = join(local.directory, 'saved/identity');
  writeFileSync(file, `${identity}\n`);
  const lost = await local.juju('add-secret', 'lost', `identity#file=${file}`, `passphrase=${PASSPHRASE}`);
  await local.juju(
    'deploy',
    packed(CONTROL_PLANE),
    '--config',
    `restore-secret=${lost.trim()}`,
    ...NO_SOAK,
    ...NO_ADDONS,
  );
  await local.juju('grant-secret', 'lost', CONTROL_PLANE);
  await eventually(
    'the unit to ask for its data',
    async () => (await leader())?.message.includes('waits for its data'),
    3 * MINUTES,
  );
  const plane = await leader();
  // juju-local has no scp, and a command line is limited.
  for (const piece of snapshot.match(/.{1,60000}/g)) await cluster.on(plane, `printf %s ${piece} >>/root/saved.txt`);
  await cluster.on(plane, 'base64 -d /root/saved.txt | gunzip >/root/saved.db');

  await succeed('restore', 'snapshot=/root/saved.db', 'confirm=true');
  expect(await restoredNotes(before)).toEqual(written);
  await eventually('the unit to be active', () => cluster.settle());
  const names = (await cluster.get('nodes')).items.map(({ metadata }) => metadata.name);
  expect(names).toEqual([await cluster.on(plane, 'uname -n')]);
  await expectScheduled('third', [{ operator: 'Exists' }]);
  expect(await cluster.kubectl(`--token ${token} auth whoami`)).toContain('system:serviceaccount:default:default');
});
