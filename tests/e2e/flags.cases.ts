import { expect } from '@jest/globals';
import fc from 'fast-check';
import { anyValue, quoted } from '../charms/shared/kubernetes/flags/values.js';
import { Cluster, CONTROL_PLANE, serviceOf, WORKER, type Member } from './support/cluster.js';
import { eventually, type TestController } from './support/controller.js';

const PROGRAMS = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubelet', 'kube-proxy'];
const ROLE = 'node-role.kubernetes.io/control-plane';
const PARAMETER = 'net.ipv4.tcp_keepalive_time';

const policyFile = (level: string) => `policy.yaml: |
  apiVersion: audit.k8s.io/v1
  kind: Policy
  rules: [{level: ${level}, nonResourceURLs: [/version/*]}, {level: Metadata, resources: [{resources: [secrets]}]}]
`;

/** For a cluster whose units are all active. It leaves every option at its default. */
export function flagsCases(local: TestController): void {
  const cluster = new Cluster(local);
  const values = [...new Set(fc.sample(anyValue, { numRuns: 60, seed: 1 }))].filter((value) => value !== '');
  // The kubelet takes the last of a repeated flag, and an empty path means no lock file.
  const lockFiles = [...values, ''];
  const options = {
    [CONTROL_PLANE]: {
      'cluster-kubelet-extra-args': `max-pods=42 ${lockFiles.map((value) => `lock-file=${quoted(value)}`).join('\n')}`,
      'cluster-kubelet-extra-config': 'containerLogMaxFiles: 7\r\ncontainerLogMaxSize: 3Mi\r\n',
      'register-with-taints': `${ROLE}:NoSchedule dedicated=infra:PreferNoSchedule`,
      labels: `${ROLE}= tier=control`,
      extra_sans: 'API.example.org',
      'extra-files': policyFile('Request'),
      'api-extra-args': 'audit-policy-file=/root/cdk/extra-files/policy.yaml',
    },
    [WORKER]: { labels: 'disk=ssd', sysctl: `${PARAMETER}: 601` },
  };
  let keepalive: string;

  async function kubeletArgs(member: Member): Promise<string[]> {
    const pid = `$(systemctl show -P MainPID ${serviceOf('kubelet')})`;
    return Buffer.from(await cluster.on(member, `base64 /proc/${pid}/cmdline`), 'base64')
      .toString()
      .split('\0');
  }
  async function nodeOf(application: string) {
    return (await cluster.get(`nodes -l juju-application=${application}`)).items[0];
  }
  const askAs = (name: string) => cluster.kubectl(`--tls-server-name=${name} get --raw /readyz 2>&1 || true`);

  local.test("a flag set once is in every kubelet's command line, byte for byte", async () => {
    const [worker] = await cluster.members(WORKER);
    keepalive = await cluster.on(worker, `sysctl -n ${PARAMETER}`);
    for (const [application, chosen] of Object.entries(options)) {
      await local.juju('config', application, ...Object.entries(chosen).map(([name, value]) => `${name}=${value}`));
    }
    for (const member of await cluster.settle()) {
      const args = await kubeletArgs(member);
      expect(args).toContain('--max-pods=42');
      expect(args.filter((arg) => arg.startsWith('--lock-file='))).toEqual(
        lockFiles.map((each) => `--lock-file=${each}`),
      );
    }
    const { name } = (await nodeOf(WORKER)).metadata;
    const { kubeletconfig } = JSON.parse(await cluster.kubectl(`get --raw /api/v1/nodes/${name}/proxy/configz`));
    expect(kubeletconfig).toMatchObject({ maxPods: 42, containerLogMaxFiles: 7, containerLogMaxSize: '3Mi' });
  });

  local.test('a file that a flag names reaches the API server, and so does its next content', async () => {
    const audited = async (name: string) => {
      await cluster.kubectl(`get --raw /version/${name} || true`);
      const [plane] = await cluster.members(CONTROL_PLANE);
      return cluster.on(plane, `grep -F '"/version/${name}"' /root/cdk/audit/audit.log || true`);
    };
    expect(await audited('first')).toContain('"level":"Request"');
    const restarted = await cluster.watchRestarts(PROGRAMS);
    await local.juju('config', CONTROL_PLANE, `extra-files=${policyFile('RequestResponse')}`);
    await cluster.settle();
    expect(await audited('second')).toContain('"level":"RequestResponse"');
    expect(await restarted()).toEqual([expect.stringContaining('kube-apiserver')]);
  });

  local.test('labels, taints, a new name and a kernel parameter take effect, and requests are audited', async () => {
    const [[plane], [worker]] = [await cluster.members(CONTROL_PLANE), await cluster.members(WORKER)];
    const { metadata, spec } = await nodeOf(CONTROL_PLANE);
    expect(metadata.labels).toMatchObject({ [ROLE]: '', tier: 'control' });
    expect(spec.taints).toContainEqual({ key: 'dedicated', value: 'infra', effect: 'PreferNoSchedule' });
    expect((await nodeOf(WORKER)).metadata.labels.disk).toBe('ssd');
    expect(await askAs('api.example.org')).toBe('ok');
    expect(await cluster.on(worker, `cat /proc/sys/${PARAMETER.replaceAll('.', '/')}`)).toBe('601');

    const tokens = await cluster.on(
      plane,
      `grep -F '"objectRef":{"resource":"secrets"' /root/cdk/audit/audit.log | grep '"create"'`,
    );
    expect(new Set(tokens.split('\n').map((line) => JSON.parse(line).level))).toEqual(new Set(['Metadata']));
  });

  local.test('what a program would reject or ignore is refused, and restarts nothing', async () => {
    const restarted = await cluster.watchRestarts(PROGRAMS);
    await local.juju('config', CONTROL_PLANE, 'api-extra-args=cloud-provider=external');
    await local.juju('config', WORKER, 'kubelet-extra-config={maxPodz: 3}');
    await local.wait();
    expect((await cluster.members()).map(({ status, message }) => `${status}: ${message}`)).toEqual([
      expect.stringMatching(/^blocked: api-extra-args has --cloud-provider, but kube-apiserver 1\.34\.\d+ rejects it/),
      expect.stringMatching(/^blocked: kubelet-extra-config has maxPodz, but kubelet 1\.34\.\d+ has no such key/),
    ]);

    for (const [config, reason] of [
      [{ 'kubelet-extra-config': '{imageGCHighThresholdPercent: 300}' }, /^kubelet-extra-config .*between 0 and 100/],
      [{ 'kubelet-extra-config': '{}', 'proxy-extra-config': '{mode: ipvz}' }, /^proxy-extra-config .*"ipvz"/],
      [{ 'kubelet-extra-config': '{}', sysctl: '{vm.swapiness: 1}' }, /^sysctl has vm\.swapiness/],
    ] as const) {
      const set = Object.entries(config).map(([name, value]) => `${name}='${value}'`);
      const { results } = await local.run(`${WORKER}/leader`, 'preview', '--string-args', `set=${set.join(' ')}`);
      expect(results.reason).toMatch(reason);
    }
    expect(await restarted()).toEqual([]);
  });

  local.test('what leaves the options leaves the kubelets, the Nodes, the certificate and the kernel', async () => {
    await local.juju('config', CONTROL_PLANE, '--reset', Object.keys(options[CONTROL_PLANE]).join());
    await local.juju('config', WORKER, '--reset', [...Object.keys(options[WORKER]), 'kubelet-extra-config'].join());
    const members = await eventually('the units to be active', () => cluster.settle());
    for (const member of members) {
      expect((await kubeletArgs(member)).filter((arg) => /^--(max-pods|lock-file)=/.test(arg))).toEqual([]);
    }
    const { metadata, spec } = await nodeOf(CONTROL_PLANE);
    expect(metadata.labels).not.toHaveProperty('tier');
    expect(spec.taints).toEqual([{ key: ROLE, effect: 'NoSchedule' }]);
    expect((await nodeOf(WORKER)).metadata.labels).not.toHaveProperty('disk');
    expect(await askAs('api.example.org')).toMatch(/certificate is valid for .*not api\.example\.org/);
    expect(await cluster.on(members.at(-1), `sysctl -n ${PARAMETER}`)).toBe(keepalive);
  });
}
