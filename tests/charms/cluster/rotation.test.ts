import { describe, expect, test } from '@jest/globals';
import { IN_THE_CLEAR } from '../../../charms/demo/simulated/encryption.js';
import controlPlane from '../../../charms/kubernetes-control-plane/src/charm.js';
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { adminLogin, answers, begin, clientPod, finish, kubeletLogins, LEADER } from './rotation-support.js';
import { readBy, refusal, until } from './rotation-support.js';
import { Cluster, CONTROL_PLANE, WORKER } from './support.js';

const SMALL = { planes: 1, workers: 1 };
const restarted = ({ restarts }: Cluster) => [...new Set(restarts.map(({ service }) => service))].sort();
const keysInUse = ({ kubernetes }: Cluster) => kubernetes.encryption.needed();
const keysGiven = ({ kubernetes }: Cluster) => kubernetes.readyApiServers().map(({ keys }) => keys);

/** Between hooks, a client of each Node finds the API, and most API servers are ready. */
function watchOver(cluster: Cluster) {
  return () => {
    expect(cluster.kubernetes.readyApiServers().length).toBeGreaterThanOrEqual(2);
    for (const login of kubeletLogins(cluster))
      expect(answers(cluster, login).filter((status) => status === 200).length).toBeGreaterThanOrEqual(2);
  };
}

test('each credential is replaced while the API serves every kubelet, and the old one is then refused', async () => {
  const cluster = await Cluster.deployed();
  const { model, kubernetes } = cluster;
  async function rotate(what: string) {
    await begin(cluster, { what });
    await finish(cluster, watchOver(cluster));
    expect(cluster.fewestReadyApiServers).toBe(what === 'tokens' ? 3 : 2);
    expect(answers(cluster, await adminLogin(cluster))).toEqual([200, 200, 200]);
  }

  const tokens = [await adminLogin(cluster), ...kubeletLogins(cluster)];
  await rotate('tokens');
  for (const login of tokens) expect(answers(cluster, login)).toEqual([401, 401, 401]);
  expect(restarted(cluster)).toEqual(['kube-controller-manager', 'kube-proxy', 'kube-scheduler', 'kubelet']);
  const stored = kubernetes.store.list('secrets').map(({ metadata }) => metadata.name);
  expect(stored.filter((name) => name.startsWith('auth-admin'))).toEqual([]);

  const before = await adminLogin(cluster);
  const [client] = readBy(cluster, 'kube-apiserver', PATHS.clientCertificate);
  const dns = () => kubernetes.store.get('deployments', 'coredns', 'kube-system').metadata.generation;
  const generation = dns();
  await rotate('ca');
  expect(answers(cluster, before)).toEqual([0, 0, 0]);
  for (const cas of readBy(cluster, 'kubelet', PATHS.ca, cluster.nodes()))
    expect(kubernetes.tls.trusts(cas, client)).toBe(false);
  expect(dns()).toBeGreaterThan(generation);
  expect(restarted(cluster)).not.toContain('etcd');

  const [cert] = readBy(cluster, 'kube-apiserver', PATHS.etcdClientCertificate);
  await rotate('etcd-ca');
  for (const unit of cluster.nodes(CONTROL_PLANE))
    expect(kubernetes.tls.memberAdmits(cluster.host(model.machine(unit)), { cert })).toBe(false);
  expect(restarted(cluster)).toEqual(['etcd', 'kube-apiserver']);

  const [signer] = readBy(cluster, 'kube-apiserver', PATHS.serviceAccountKey);
  await rotate('service-account-key');
  const signers = new Set(readBy(cluster, 'kube-apiserver', PATHS.serviceAccountKey));
  expect([...signers].map((keys) => keys.includes(signer))).toEqual([false]);
  // Every kubelet gets its pods new tokens after all API servers have switched, and before any drops the old key.
  const order = cluster.restarts.map(({ service }) => ({ 'kube-apiserver': 'a', kubelet: 'k' })[service] ?? '');
  expect(order.join('')).toBe('aaaaaakkkkkaaa');

  const [key] = keysInUse(cluster);
  await rotate('encryption-key');
  expect(keysInUse(cluster)).toEqual([expect.not.stringMatching(`${key}|${IN_THE_CLEAR}`)]);
  expect(keysGiven(cluster)).toEqual(Array(3).fill([...keysInUse(cluster), IN_THE_CLEAR]));
  expect(restarted(cluster)).toEqual(['kube-apiserver']);

  model.addUnit(CONTROL_PLANE);
  model.addUnit(WORKER);
  await model.settle();
  cluster.expectActive();
  const files = cluster.nodes().flatMap((unit) => [...model.machine(unit).files.keys()]);
  expect(files.filter((path) => path.includes('new-credentials'))).toEqual([]);
});

test('without confirm it lists the steps and what to hand out, and bad input is refused with the reason', async () => {
  const cluster = await Cluster.deployed({ planes: 2, workers: 1 });
  cluster.kubernetes.store.put(clientPod('operator'));
  const { results } = await cluster.model.run(LEADER, 'rotate', { what: ' Tokens, CA ' });
  expect(results).toMatchObject({
    what: 'ca, tokens',
    steps: expect.stringMatching(/^1\. put the new one[^]*accept both[^]*use the new one[^]*drop the old one/),
    'hand-out': expect.stringMatching(/every kubeconfig[^]*administrator's kubeconfig/),
    'pods-to-replace': 'default/operator',
  });
  expect(await refusal(cluster, {})).toContain('one or more of ca, etcd-ca');
  expect(await refusal(cluster, { what: 'ca,certs', confirm: true })).toContain('what is "ca,certs", but');
  expect(await refusal(cluster, { what: 'ca', skip: 'nobody/1' })).toContain('skip is "nobody/1", but');
  expect(await refusal(cluster, { what: 'encryption-key', key: 'key-1' })).toContain('the retired keys are: none');
  expect(await refusal(cluster, { cancel: true })).toBe('no rotation is under way');
  expect(await refusal(cluster, { what: 'ca' }, `${CONTROL_PLANE}/1`)).toContain('run it on the leader');
  await cluster.model.settle();
  expect(cluster.restarts).toEqual([]);

  await cluster.change(CONTROL_PLANE, { 'api-extra-args': `client-ca-file=${PATHS.ca}` });
  expect(await refusal(cluster, { what: 'ca' })).toBe('cannot rotate ca: api-extra-args names --client-ca-file');
  expect((await cluster.model.run(LEADER, 'rotate', { what: 'all' })).results).toMatchObject({
    what: 'etcd-ca, service-account-key, encryption-key, tokens',
    'left-out': 'ca: api-extra-args names --client-ca-file',
  });
  await cluster.change(CONTROL_PLANE, { 'api-extra-args': 'audit-webhook-config-file=/missing' });
  expect(await refusal(cluster, { what: 'tokens' })).toContain('revert it if it is halted');
});

describe('pods that hold the old credential', () => {
  test('keep the CA from switching until they are replaced, and the kubeconfig has both CAs meanwhile', async () => {
    const cluster = await Cluster.deployed(SMALL);
    const { store } = cluster.kubernetes;
    store.put(clientPod('operator'));
    const old = await adminLogin(cluster);
    await begin(cluster, { what: 'ca' });
    await until(cluster, /^blocked: .*1 pod\(s\) could lose the API, such as default\/operator; .*skip=pods/);
    const both = await adminLogin(cluster);
    expect([old, both].flatMap((login) => answers(cluster, login))).toEqual([200, 200]);
    expect(await refusal(cluster, { what: 'tokens', confirm: true })).toContain('wait for it to end');

    store.delete('pods', 'operator', 'default');
    store.put(clientPod('operator'));
    await until(cluster, /use the new one/);
    expect(await refusal(cluster, { cancel: true, confirm: true })).toContain('can only go on');
    await finish(cluster);
    expect([old, both].flatMap((login) => answers(cluster, login))).toEqual([0, 200]);
  });

  test("hold the service account key only if they copy their token, and only until the operator's word", async () => {
    const cluster = await Cluster.deployed(SMALL);
    cluster.kubernetes.store.put(clientPod('operator'));
    cluster.kubernetes.store.put(clientPod('calico', { hostPath: { path: '/etc/cni/net.d' } }));
    await begin(cluster, { what: 'service-account-key' });
    await until(cluster, /1 pod\(s\) could lose the API, such as default\/calico/);
    await begin(cluster, { skip: 'pods' });
    await finish(cluster);
  });
});

test('a cancelled rotation leaves the old credentials, and nothing of the new', async () => {
  const cluster = await Cluster.deployed(SMALL);
  const { store } = cluster.kubernetes;
  store.put(clientPod('operator'));
  const snapshot = async () => ({
    logins: [await adminLogin(cluster), ...kubeletLogins(cluster)],
    files: [PATHS.serviceAccountKey, PATHS.etcdClientCa].map((path) => readBy(cluster, 'kube-apiserver', path)),
    keys: keysGiven(cluster),
    tokens: store.list('secrets').flatMap(({ data }) => data.password ?? []),
  });
  const before = await snapshot();
  await begin(cluster, { what: 'all' });
  await until(cluster, /could lose the API/);
  expect((await snapshot()).tokens.length).toBeGreaterThan(2 * before.tokens.length);
  await begin(cluster, { cancel: true });
  await finish(cluster);
  expect(await snapshot()).toEqual(before);
});

test('units that are off are waited for, and those that are skipped catch up when they come back', async () => {
  const cluster = await Cluster.deployed();
  const { model } = cluster;
  const [plane, worker] = [`${CONTROL_PLANE}/2`, `${WORKER}/1`];
  const old = await adminLogin(cluster);
  for (const unit of [plane, worker]) model.powerOff(unit);
  await begin(cluster, { what: 'ca,tokens,service-account-key,encryption-key' });
  await until(cluster, /accept both/);
  await model.run(LEADER, 'rollout-retry', { skip: plane });
  await until(cluster, /waiting for kubernetes-control-plane\/2.*skip=kubernetes-control-plane\/2/);
  await begin(cluster, { skip: plane });
  await until(cluster, /waiting for kubernetes-worker\/1; if it is lost/);
  expect(answers(cluster, old)).toEqual([200, 200, 0]);
  await begin(cluster, { skip: worker });
  await until(cluster, /update the Juju secret/);
  await until(cluster, /^(?!.*rotating)/);

  for (const unit of [plane, worker]) model.powerOn(unit);
  await model.settle();
  cluster.expectActive();
  expect(answers(cluster, await adminLogin(cluster))).toEqual([200, 200, 200]);
  for (const login of kubeletLogins(cluster)) expect(answers(cluster, login)).toEqual([200, 200, 200]);
});

test('a rotation waits out a halt, and ends beside an upgrade, a wider range, a refresh and a new leader', async () => {
  const cluster = await Cluster.deployed({ workers: 1, channel: '1.33/stable' });
  const { model } = cluster;
  const old = await adminLogin(cluster);
  await begin(cluster, { what: 'all' });
  await until(cluster, /use the new one/);
  await cluster.change(CONTROL_PLANE, { 'scheduler-extra-args': 'tls-sni-file=/missing' });
  expect(model.application(CONTROL_PLANE).status.message).toContain('halted');
  expect(answers(cluster, await adminLogin(cluster))).toEqual([200, 200, 200]);

  model.config(CONTROL_PLANE, { 'scheduler-extra-args': null, channel: '1.34/stable' });
  expect(await model.run(LEADER, 'upgrade')).toMatchObject({ status: 'completed' });
  model.config(CONTROL_PLANE, { 'service-cidr': '10.152.182.0/23' });
  model.refresh(CONTROL_PLANE, controlPlane);
  await until(cluster, /restart the kubelets/);
  model.setLeader(`${CONTROL_PLANE}/1`);
  await finish(cluster);
  expect(answers(cluster, old)).toEqual([0, 0, 0]);
  const running = cluster.kubernetes.readyApiServers();
  expect(running.map(({ version, flags }) => `${version} ${flags.get('service-cluster-ip-range')}`)).toEqual(
    Array(3).fill('1.34.0 10.152.182.0/23'),
  );
});

test('encryption is on in a new cluster, the option turns it off and on, and a retired key can come back', async () => {
  const cluster = await Cluster.deployed({ planes: 2, workers: 1 });
  const { model } = cluster;
  const [first] = keysInUse(cluster);
  expect(keysInUse(cluster)).toEqual([expect.stringMatching(/^key-/)]);
  expect(model.machine(LEADER).files.get(PATHS.encryptionConfig).mode).toBe(0o600);

  await cluster.change(CONTROL_PLANE, { 'api-extra-args': 'encryption-provider-config=/root/cdk/mine' });
  expect(model.status(LEADER)).toMatch(/^blocked: api-extra-args is refused: .*set encrypt-secrets=false/);
  expect(cluster.restarts).toEqual([]);

  await cluster.change(CONTROL_PLANE, { 'api-extra-args': null, 'encrypt-secrets': 'false' });
  expect(keysInUse(cluster)).toEqual([IN_THE_CLEAR]);
  expect(cluster.flags(LEADER, 'kube-apiserver')).not.toHaveProperty('encryption-provider-config');
  await cluster.change(CONTROL_PLANE, { 'encrypt-secrets': null });
  expect(cluster.restarts).toEqual([]);
  expect(await refusal(cluster, { what: 'encryption-key' })).toContain('set encrypt-secrets=true');

  await cluster.change(CONTROL_PLANE, { 'encrypt-secrets': 'true' });
  cluster.expectActive();
  expect(cluster.fewestReadyApiServers).toBe(1);
  expect(keysInUse(cluster)).toEqual([expect.not.stringMatching(`${first}|${IN_THE_CLEAR}`)]);

  await begin(cluster, { what: 'encryption-key', key: first });
  await finish(cluster);
  expect(keysInUse(cluster)).toEqual([first]);
});

test('a unit of an earlier release holds a rotation and the option back, and its refresh restarts nothing', async () => {
  const earlier = {
    ...controlPlane,
    plan(input) {
      const plan = controlPlane.plan(input);
      return { ...plan, steps: plan.steps?.filter(({ name }) => name !== 'note-rotation-stamp') };
    },
  };
  const cluster = new Cluster();
  const { model } = cluster;
  model.deploy(earlier, { units: 2, config: { channel: '1.29/stable', 'encrypt-secrets': 'false' } });
  await model.settle();
  await cluster.change(CONTROL_PLANE, { 'encrypt-secrets': null });
  expect(await refusal(cluster, { what: 'tokens' })).toMatch(/control-plane\/0 .*runs an earlier charm/);
  model.config(CONTROL_PLANE, { 'encrypt-secrets': 'true' });
  await until(cluster, /^waiting: .*encrypt-secrets is true: .*runs an earlier charm/);

  model.config(CONTROL_PLANE, { 'encrypt-secrets': null });
  model.refresh(CONTROL_PLANE, controlPlane);
  await model.settle();
  expect([cluster.restarts, keysInUse(cluster)]).toEqual([[], [IN_THE_CLEAR]]);
  expect(await model.run(LEADER, 'rotate', { what: 'tokens' })).toMatchObject({ status: 'completed' });
});
