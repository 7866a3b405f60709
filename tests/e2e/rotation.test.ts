// Encryption at rest, and the rotation of every credential. Each test starts where the last ended.
// One control-plane unit has a gap whenever it restarts. With PLANES=3, which takes far longer, none is allowed.
import { expect } from '@jest/globals';
import { execa } from 'execa';
import { once } from 'node:events';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Home } from '../../lib/local/home.js';
import { commandOnNetwork } from '../../lib/local/machines/index.js';
import { Cluster, CONTROL_PLANE, NO_ADDONS, NO_SOAK, WORKER, type Member } from './support/cluster.js';
import { eventually, packed, ROOT, useController } from './support/controller.js';

const PLANES = Number(process.env.PLANES ?? 1);
const LEADER = `${CONTROL_PLANE}/leader`;
const ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
const STAGE_MS = 900_000;

const local = useController('--kubernetes', '1.34');
const cluster = new Cluster(local);
let planes: Member[];

const onPlanes = async (script: string) => Object.values(await cluster.onEach(planes, script));
const namesIn = (what: string, pattern: string) => onPlanes(`grep -aohE '${pattern}' ${what} | sort -u | xargs`);
const keysInDatabase = () => namesIn('/var/lib/etcd/charmkit/member/snap/db', 'secretbox:v1:key-[0-9a-f]{8}');

const ASK = 'kubectl --kubeconfig /dev/null --server https://127.0.0.1:6443 get --raw /version';
const TRUSTING = `${ASK} --certificate-authority /root/cdk/ca.crt`;
const ASK_ETCD = `const [ca, cert, key] = ["/etc/etcd/ca.crt", "old/client-cert.pem", "old/client-key.pem"].map((path) => fs.readFileSync(path));
  https.get("https://127.0.0.1:2379/health", { ca, cert, key, maxVersion: "TLSv1.2" }, (answer) => process.exit(answer.statusCode - 200))`;
const tokenIn = (path: string) => `$(grep -o '[^"]*::[0-9a-f]*' ${path})`;
const UNAUTHORIZED = /logged in|provide credentials|Unauthorized/;

/** Each uses one credential from /root/old, and has the words with which that is refused. */
const USES: Record<string, [script: string, refusal: RegExp]> = {
  'the CA': [`${ASK} --certificate-authority old/ca.crt --token ${tokenIn('.kube/config')}`, /unknown authority/],
  'a client certificate': [`${TRUSTING} --client-certificate old/client.crt --client-key old/client.key`, UNAUTHORIZED],
  "the administrator's token": [`${TRUSTING} --token ${tokenIn('old/config')}`, UNAUTHORIZED],
  "a worker's token": [`${TRUSTING} --token $(cat old/worker)`, UNAUTHORIZED],
  "a pod's token": [`${TRUSTING} --token $(cat old/pod)`, UNAUTHORIZED],
  "a Secret's token": [`${TRUSTING} --token $(cat old/lasting)`, UNAUTHORIZED],
  "etcd's client certificate": [
    `/opt/charmkit/node -e '${ASK_ETCD}'`,
    /bad certificate|unknown ca|certificate required/,
  ],
};

async function verdicts(): Promise<Record<string, string[]>> {
  const found = {};
  for (const [name, [script, refusal]] of Object.entries(USES)) {
    const said = await onPlanes(`cd /root; if out=$(${script} 2>&1); then echo accepted; else echo "$out"; fi`);
    found[name] = said.map((text) => (refusal.test(text) ? 'refused' : text));
  }
  return found;
}

const everywhere = (verdict: string) =>
  Object.fromEntries(Object.keys(USES).map((name) => [name, Array(PLANES).fill(verdict)]));

const podToken = () => cluster.kubectl(`exec elder -- cat ${ACCOUNT}/token`);
const lastingToken = async () => atob((await cluster.get('secret lasting')).data.token);

async function leaderSays(pattern: RegExp): Promise<void> {
  const says = async () => {
    const { status, message } = (await cluster.members(CONTROL_PLANE)).find(({ leader }) => leader);
    if (!pattern.test(`${status}: ${message}`)) throw new Error(`${status}: ${message}`);
    return true;
  };
  await eventually(`the leader to say ${pattern}`, says, STAGE_MS);
}

/** Gives the polling client the kubeconfig of the moment, as an operator would. */
async function handOut(): Promise<string> {
  const path = join(local.directory, 'kubeconfig');
  writeFileSync(`${path}.new`, String((await local.run(LEADER, 'get-kubeconfig')).results.kubeconfig), { mode: 0o600 });
  renameSync(`${path}.new`, path);
  return path;
}

async function polling(change: () => Promise<void>): Promise<(number | string)[][]> {
  const script = join(ROOT, 'tests/e2e/support/poll-secret.js');
  const args = [script, await handOut(), 'hidden', ...planes.map(({ address }) => address)];
  const client = execa(...commandOnNetwork(new Home(local.home).machines, process.execPath, args));
  await Promise.race([once(client.stderr, 'data'), client]);
  await change().finally(() => client.stdin.end());
  return JSON.parse((await client).stdout);
}

local.test("a new cluster's Secret is in none of etcd's files, where a ConfigMap is", async () => {
  await local.juju('deploy', packed(CONTROL_PLANE), '-n', String(PLANES), ...NO_SOAK, ...NO_ADDONS);
  await local.juju('deploy', packed(WORKER), ...NO_SOAK);
  await local.juju('integrate', `${CONTROL_PLANE}:kube-control`, WORKER);
  await cluster.settle();
  planes = await cluster.members(CONTROL_PLANE);
  await cluster.kubectl('create secret generic hidden --from-literal=word=needle-of-a-secret');
  await cluster.kubectl('create configmap shown --from-literal=word=needle-of-a-configmap');

  const search = () => namesIn('-r /var/lib/etcd', 'needle-of-a-(secret|configmap)');
  await eventually('every member to have the ConfigMap', async () => (await search()).every(Boolean));
  expect(await search()).toEqual(Array(PLANES).fill('needle-of-a-configmap'));
});

local.test(
  'every credential is replaced under a polling client and a running pod',
  async () => {
    await cluster.runPod('elder', 'echo up');
    const metadata = { name: 'lasting', annotations: { 'kubernetes.io/service-account.name': 'default' } };
    await cluster.apply({ apiVersion: 'v1', kind: 'Secret', type: 'kubernetes.io/service-account-token', metadata });
    const [worker] = await cluster.members(WORKER);
    const tokens = {
      worker: await cluster.on(worker, `echo ${tokenIn('/root/cdk/kubeconfig')}`),
      pod: await podToken(),
      lasting: await eventually('a token in the Secret', lastingToken),
    };
    await onPlanes(
      'cd /root; mkdir -m 700 old; cp cdk/{ca.crt,client.*,encryption-config.json} cdk/etcd/* .kube/config old; ' +
        Object.entries(tokens)
          .map(([name, token]) => `echo ${token} >old/${name}`)
          .join('; '),
    );
    const atFirst = await verdicts();
    const container = async () => (await cluster.get('pod elder')).status.containerStatuses[0].containerID;
    const before = await container();

    const samples = await polling(async () => {
      const { results } = await local.run(LEADER, 'rotate', 'what=all', 'confirm=true');
      expect(results).toMatchObject({ 'pods-to-replace': 'default/elder' });
      await leaderSays(/^blocked: .*1 pod\(s\) could lose the API, such as default\/elder/);
      await handOut();
      expect(await local.run(LEADER, 'rotate', 'confirm=true', 'skip=pods')).toMatchObject({ status: 'completed' });
      await leaderSays(/wait until pods have read/);
      await handOut();
      await leaderSays(/^active: (?!.*rotating)/);
      await cluster.settle();
    });

    const isServed = samples.map((sample) => sample.includes(200));
    const gaps = isServed.filter((served, index) => !served && isServed[index - 1] !== false);
    process.stderr.write(
      `${samples.length} samples, ${isServed.filter(Boolean).length} served, ${gaps.length} gaps: ${[...new Set(samples.flat())]}\n`,
    );
    expect(samples.flat().filter((answer) => /^40|CERT|VERIFY/.test(String(answer)))).toEqual([]);
    // An only unit restarts etcd and its API server in each of three phases.
    expect(gaps.length).toBeLessThanOrEqual(PLANES >= 3 ? 0 : 6);
    expect(await container()).toBe(before);
    expect(atFirst).toEqual(everywhere('accepted'));
  },
  2 * STAGE_MS,
);

local.test('each old credential is refused by every server', async () => {
  expect(await verdicts()).toEqual(everywhere('refused'));
  const ca = await cluster.on(planes[0], 'cat /root/cdk/ca.crt');
  const { data } = await cluster.get('configmap -n kube-system extension-apiserver-authentication');
  expect([data['client-ca-file'].trim(), data['requestheader-client-ca-file'].trim()]).toEqual([ca, ca]);
});

local.test("the old encryption key is in no API server's file, and nothing in etcd's database needs it", async () => {
  const [old] = await namesIn('/root/old/encryption-config.json', 'key-[0-9a-f]{8}');
  const [current] = await namesIn('/root/cdk/encryption-config.json', 'key-[0-9a-f]{8}');
  expect(current).not.toContain(old);
  expect(await keysInDatabase()).toEqual(Array(PLANES).fill(`secretbox:v1:${current}`));
  expect(atob((await cluster.get('secret hidden')).data.word)).toBe('needle-of-a-secret');
});

local.test('the running pod and the Secret have new tokens that work, and a new pod resolves names', async () => {
  for (const token of [await podToken(), await lastingToken()]) {
    expect(await cluster.on(planes[0], 'cat /root/old/{pod,lasting}')).not.toContain(token);
    expect(await cluster.on(planes[0], `${TRUSTING} --token ${token}`)).toContain('gitVersion');
  }
  await cluster.kubectl('rollout status -n kube-system deployment/coredns --timeout=60s');
  await cluster.runPod('junior', 'echo up');
  const lookUp = () => cluster.kubectl('exec junior -- nslookup kubernetes.default.svc.cluster.local');
  expect(await eventually('an answer from DNS', lookUp)).toContain('10.152.183.1');
});
