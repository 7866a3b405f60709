import { expect, test } from '@jest/globals';
import { IN_THE_CLEAR } from '../../../charms/demo/simulated/encryption.js';
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { adminLogin, answers, begin, finish, kubeletLogins, LEADER, refusal } from '../cluster/rotation-support.js';
import { readBy } from '../cluster/rotation-support.js';
import { CONTROL_PLANE, WORKER } from '../cluster/support.js';
import { PythonCluster } from './support.js';

test("an adopted cluster rotates what is its own, and the Python charms' tokens go", async () => {
  const cluster = await PythonCluster.running({ planes: 2 });
  const { kubernetes } = cluster;
  const tokens = () => kubernetes.store.list('secrets').flatMap(({ data }) => data?.password ?? []);
  const inherited = tokens();
  await cluster.refresh(CONTROL_PLANE);
  expect(await refusal(cluster, { what: 'tokens' })).toContain('finish the take-over first');
  await cluster.adopt(CONTROL_PLANE);
  expect(await refusal(cluster, { what: 'ca' })).toContain('belongs to the charm on `certificates`');
  expect(await refusal(cluster, { what: 'etcd-ca' })).toContain('belongs to the charm on `etcd`');
  expect(await refusal(cluster, { what: 'tokens' })).toMatch(/kubernetes-worker\/0 .*runs an earlier charm/);

  // Workers hold no encryption key, so a Python one is no obstacle to that.
  expect(kubernetes.encryption.needed([IN_THE_CLEAR])).toEqual([]);
  await cluster.change(CONTROL_PLANE, { 'encrypt-secrets': 'true' });
  expect(kubernetes.encryption.needed()).toEqual([expect.stringMatching(/^key-/)]);

  await cluster.refresh(WORKER);
  await cluster.adopt(WORKER);
  const admin = await adminLogin(cluster);
  const [key] = readBy(cluster, 'kube-apiserver', PATHS.serviceAccountKey);
  expect(await begin(cluster, { what: 'all' })).toMatchObject({ what: 'service-account-key, encryption-key, tokens' });
  await finish(cluster);
  expect(answers(cluster, admin)).toEqual([401, 401]);
  expect(inherited.length).toBeGreaterThan(0);
  expect(tokens().filter((token) => inherited.includes(token))).toEqual([]);
  expect(readBy(cluster, 'kube-apiserver', PATHS.serviceAccountKey).join()).not.toContain(key);
  for (const login of kubeletLogins(cluster)) expect(answers(cluster, login)).toEqual([200, 200]);
  expect(cluster.model.status(LEADER)).toMatch(/^active/);
});
