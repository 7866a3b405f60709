import { describe, expect, test } from '@jest/globals';
import { stringify } from 'yaml';
import {
  allowsPrivileged,
  readAuthorizationMode,
  readExtraNames,
  readLoadBalancers,
} from '../../../../../charms/shared/kubernetes/api-access.js';
import { DEFAULT_AUDIT_POLICY, readAuditPolicy } from '../../../../../charms/shared/kubernetes/audit-policy.js';
import { explainConfig, yieldingTo } from '../../../../../charms/shared/kubernetes/config/layers.js';
import { readExtraConfig } from '../../../../../charms/shared/kubernetes/config/rules.js';
import { programCheck } from '../../../../../charms/shared/kubernetes/config/trial.js';
import { mergeFlags, ownFlags, readExtraArgs } from '../../../../../charms/shared/kubernetes/flags/index.js';
import { readLabels, readTaints, taintPatch } from '../../../../../charms/shared/kubernetes/node-marks.js';
import { labelPatch, ZONE_LABEL } from '../../../../../charms/shared/kubernetes/nodes.js';
import { DEFAULT_SYSCTL_TEXT, readSysctl } from '../../../../../charms/shared/kubernetes/sysctl.js';

const refusal = (pattern: RegExp | string) => ({ kind: 'blocked', message: expect.stringMatching(pattern) });
const kubeletConfig = (text, previous?) => readExtraConfig('kubelet', 'extra-config', text, previous);
const kubeletArgs = (text) => readExtraArgs('kubelet', 'extra-args', text);

describe('extra config', () => {
  test.each([
    '\ufeffmaxPods: 9\r\nevictionHard:\r\n  memory.available: 5%\r\n',
    '{"evictionHard": {"memory.available": "5%"}, "maxPods": 9}',
    '---\nkind: KubeletConfiguration\napiVersion: kubelet.config.k8s.io/v1beta1\nmaxPods: 9 # few\nevictionHard: {memory.available: 5%}',
  ])('%j is the plain form', (text) => {
    expect(kubeletConfig(text).values).toEqual({ maxPods: 9, evictionHard: { 'memory.available': '5%' } });
  });

  test.each([
    ['- maxPods', /not a map/],
    ['a: [', /not valid YAML/],
    ['```yaml\na: 1\n```', /a Markdown fence/],
    ['a:\u00a01\nb: 2', /a non-breaking space/],
    ['kind: KubeProxyConfiguration', /kind must be KubeletConfiguration/],
    ['maxPods: .inf', /maxPods is not a finite number/],
    [`a: ${'x'.repeat(33_000)}`, /more than 32 KiB/],
    ['healthzPort: 0', /127.0.0.1:10248/],
    ['serverTLSBootstrap: true', /nothing would sign/],
    ['evictionHard: {memory.availble: 1Gi}', /evictionHard has "memory.availble"/],
    ['evictionSoft: {memory.available: 200MB}', /memory.available is "200MB"/],
    ['systemReserved: {cpu: 1}', /in quotes if it is a number/],
  ])('refuses case %#', (text, pattern) => expect(kubeletConfig(text)).toMatchObject(refusal(pattern)));

  test("kube-proxy's health port stays where it is checked", () => {
    const read = (address) => readExtraConfig('kube-proxy', 'p', `healthzBindAddress: "${address}"`);
    expect(read('0.0.0.0:9')).toMatchObject(refusal(/10256/));
    expect(read('127.0.0.1:10256').values).toEqual({ healthzBindAddress: '127.0.0.1:10256' });
  });

  test('what a restart cannot change is taken at deployment only', () => {
    const [plain, pinned] = [kubeletConfig(''), kubeletConfig('cpuManagerPolicy: static')];
    expect(pinned.values).toEqual({ cpuManagerPolicy: 'static' });
    expect(kubeletConfig('cpuManagerPolicy: static', plain)).toMatchObject(refusal(/cannot change after deployment/));
    expect(kubeletConfig('', pinned)).toMatchObject(refusal(/cannot change after deployment/));
    expect(kubeletConfig('cpuManagerPolicy: none', plain).values).toEqual({ cpuManagerPolicy: 'none' });
    expect(kubeletConfig('registerWithTaints: []', plain)).toMatchObject(refusal(/register-with-taints/));
  });

  test("a weaker source's flags give way to a stronger one's keys, gate by gate", () => {
    const config = kubeletConfig('{imageGCHighThresholdPercent: 9, logging: {verbosity: 2}, featureGates: {A: false}}');
    const weaker = kubeletArgs('image-gc-high-threshold=1 max-pods=1 v=1 feature-gates=A=true,B=true');
    expect(yieldingTo([config], weaker)).toEqual(kubeletArgs('max-pods=1 feature-gates=B=true'));
  });

  test('each key is explained by its source, and by the flag that beats it', () => {
    const own = { origin: 'charm', values: { port: 1, auth: { a: 1, b: 1 } } };
    const layers = [own, kubeletConfig('{auth: {b: [2]}, maxPods: 9}')];
    expect(explainConfig({ path: '/c', layers }, mergeFlags([kubeletArgs('max-pods=5')])).split('\n')).toEqual([
      'auth.a: 1  (charm)',
      'auth.b: [2]  (extra-config)',
      'maxPods: 9  (extra-config; overridden by --max-pods)',
      'port: 1  (charm)',
    ]);
  });
});

describe('the trial of a config file', () => {
  const failed = (error) => `E1225 07:05:14.619761   27343 run.go:72] "command failed" err=${JSON.stringify(error)}\n`;
  const stopped = failed('failed to construct kubelet dependencies: unable to load client CA file /dev/null/none');
  const invalid =
    'failed to validate kubelet configuration, error: invalid configuration: maxPods (--max-pods) -1 must not be a ' +
    'negative number, path: &TypeMeta{Kind:,APIVersion:,}';

  /** `stderr` is as Kubernetes 1.34.3 prints it. */
  async function tried(stderr, config, args = '') {
    const files = new Map();
    const machine = {
      writeFile: (path, text) => files.set(path, text),
      remove: (path) => files.delete(path),
      run: async (_, argv) =>
        argv.includes('--version')
          ? { ended: 'exited', exitCode: 0, stdout: 'Kubernetes v1.34.3', stderr: '' }
          : { ended: 'exited', exitCode: 1, stdout: '', stderr },
    };
    const layers = [readExtraConfig('kubelet', 'cluster', 'port: 10250'), kubeletConfig(config)];
    const flags = mergeFlags([ownFlags({ config: '/c' }), kubeletArgs(args)]);
    const verdict = await programCheck('kubelet', flags, { path: '/c', layers })(machine);
    expect(files.size).toBe(0);
    return verdict;
  }

  test('passes when the kubelet gets as far as it is let', async () => {
    expect(await tried(stopped, 'maxPods: 9')).toBeUndefined();
  });

  test.each([
    [failed(invalid), 'maxPods: -1', '', /^extra-config is refused: kubelet 1.34.3 rejects it \(maxPods .* number\);/],
    [failed(invalid), 'maxPods: 1', 'max-pods=-1', /^extra-args is refused/],
    [`{"msg":"command failed","err":"${invalid}"}`, 'maxPods: -1', '', /^extra-config .*negative number/],
    [
      'panic: failed to merge global and in-flight KubeletConfiguration while setting defaults, error: unrecognized feature gate: Nope\n',
      'featureGates: {Nope: true}',
      '',
      /^extra-config .*\(unrecognized feature gate: Nope\)/,
    ],
    [
      String.raw`"Using lenient decoding as strict decoding failed" err="strict decoding error: unknown field \"authentication.nope\""` +
        `\n${stopped}`,
      'authentication: {nope: 1}',
      '',
      /^extra-config has authentication.nope, but kubelet 1.34.3 has no such key/,
    ],
    [stopped, 'maxPods: 9', 'config=/mine', /^cluster or extra-config would be ignored/],
  ])('names the option at fault in case %#', async (stderr, config, args, pattern) => {
    expect(await tried(stderr, config, args)).toMatch(pattern);
  });
});

describe('labels and taints', () => {
  const node = (labels, annotations, taints?) => ({
    metadata: { name: 'n', resourceVersion: '7', labels, annotations },
    spec: { taints },
  });

  test('labels are read as the Python charms and kubectl write them', () => {
    expect(readLabels('\ufeffa=1\r\n example.org/b=,c=- d-  a=2 ').labels).toEqual({
      a: '2',
      'example.org/b': '',
      c: '-',
      d: '-',
    });
  });

  test.each(['a', 'a=b=c', '=b', 'a/b/c=d', 'Example.org/a=b', 'a=é', `a=${'b'.repeat(64)}`, 'juju-application=x'])(
    'the label %j is refused',
    (item) => expect(readLabels(`ok=1 ${item}`).message).toContain(`labels is ${JSON.stringify(item)}, but`),
  );

  test("a label goes when it leaves the option or is named, and the operator's zone wins while it is there", () => {
    const labelled = node({ old: '1', named: '1', theirs: '1', [ZONE_LABEL]: 'z' }, { 'charmkit.io/labels': 'old' });
    expect(labelPatch(labelled, { [ZONE_LABEL]: 'juju' }, { named: '-', absent: '-', [ZONE_LABEL]: 'mine' })).toEqual({
      metadata: {
        labels: { old: null, named: null, [ZONE_LABEL]: 'mine' },
        annotations: { 'charmkit.io/labels': ZONE_LABEL },
      },
    });
    const zoned = node({ [ZONE_LABEL]: 'mine' }, { 'charmkit.io/labels': ZONE_LABEL });
    expect(labelPatch(zoned, { [ZONE_LABEL]: 'juju' }).metadata.labels).toEqual({ [ZONE_LABEL]: 'juju' });
  });

  test('taints are normalised', () => {
    expect(readTaints('b=1:noexecute\r\na=:NoSchedule b=2:NoExecute')).toEqual([
      { key: 'a', effect: 'NoSchedule' },
      { key: 'b', value: '2', effect: 'NoExecute' },
    ]);
  });

  test.each(['a', 'a:Never', 'a=b=c:NoSchedule', ':NoSchedule', 'node.kubernetes.io/out-of-service:NoExecute'])(
    'the taint %j is refused',
    (item) => expect(readTaints(item).message).toContain(`register-with-taints is ${JSON.stringify(item)}, but`),
  );

  test('only the change to the taints is carried to a Node', () => {
    const given = { 'charmkit.io/taints': 'gone=1:NoSchedule,lifted:NoSchedule,value=1:NoSchedule' };
    const tainted = node({}, given, readTaints('gone=1:NoSchedule gone:NoExecute value=1:NoSchedule'));
    expect(taintPatch(tainted, readTaints('lifted:NoSchedule value=2:NoSchedule'))).toMatchObject({
      metadata: { resourceVersion: '7' },
      spec: { taints: readTaints('gone:NoExecute value=2:NoSchedule') },
    });
    expect(taintPatch(node({}, {}), readTaints('a:NoSchedule'))).not.toHaveProperty('spec');
    expect(taintPatch(tainted, readTaints(given['charmkit.io/taints']))).toBeUndefined();
  });
});

describe('sysctl', () => {
  test('the default means what its text says', () => {
    expect(readSysctl(`${DEFAULT_SYSCTL_TEXT}\n`)).toEqual(readSysctl(DEFAULT_SYSCTL_TEXT));
  });

  test('replaces the default, but for what the Node needs after a reboot', () => {
    expect(readSysctl('net.ipv4.ip_local_port_range: 1024 65000\r\nvm.swappiness: "1"').parameters).toEqual({
      'net.ipv4.ip_local_port_range': '1024 65000',
      'vm.swappiness': '1',
      'net.ipv4.conf.all.forwarding': '1',
      'kernel.panic': '10',
      'kernel.panic_on_oops': '1',
      'vm.overcommit_memory': '1',
    });
  });

  test.each([
    ['vm.overcommit_memory: 0', /the kubelet needs it to be 1/],
    ['net/ipv4/ip_forward: 0', /pods need it to be 1/],
    ['vm: {swappiness: 1}', /whole name/],
    ['vm.swappiness = 1', /not a map/],
    ['vm.swappiness: "1\\nkernel.panic = 0"', /one line/],
    ['kernel.shmmax: 18446744073692774399', /in quotes/],
  ])('%j is refused', (text, pattern) => expect(readSysctl(text)).toMatchObject(refusal(pattern)));
});

describe('audit-policy', () => {
  const policy = (rules) => `apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: ${rules}`;

  test('the default is a valid policy, and an empty option is none', () => {
    expect(readAuditPolicy(stringify(JSON.parse(DEFAULT_AUDIT_POLICY)))).toEqual(readAuditPolicy(DEFAULT_AUDIT_POLICY));
    expect(readAuditPolicy(' \r\n# none\r\n')).toEqual({});
  });

  test.each([
    [policy('[]'), /rules must NOT have fewer/],
    [policy('[{level: None, user: [a]}]'), /rules.0 has the unknown key user/],
    [policy('[{level: Metadata}, {level: All}]'), /rules.1.level must be one of/],
    [policy('[{level: None, nonResourceURLs: [/a], namespaces: [b]}]'), /rules.0 has nonResourceURLs beside/],
    [policy('[{level: None, resources: [{resourceNames: [a]}]}]'), /resourceNames with no resources/],
    [policy('[{level: None}]').replace('/v1', '/v1beta1'), /apiVersion must be one of audit.k8s.io\/v1/],
  ])('refuses case %#', (text, pattern) => expect(readAuditPolicy(text)).toMatchObject(refusal(pattern)));
});

describe('access to the API', () => {
  const mode = (text, args = '') =>
    readAuthorizationMode(text, readExtraArgs('kube-apiserver', 'api-extra-args', args));

  test('names are spelt as a certificate holds them, and load balancers keep their order', () => {
    expect(readExtraNames('API.example.org.\r\n*.example.org, IP:10.0.0.1 [2001:DB8:0::1] api.example.org')).toEqual([
      '*.example.org',
      '10.0.0.1',
      '2001:db8::1',
      'api.example.org',
    ]);
    expect(readLoadBalancers('10.0.0.9 10.0.0.1')).toEqual(['10.0.0.9', '10.0.0.1']);
  });

  test.each(['https://a.example', 'a.example:6443', '10.0.0.256', '10.0.0.0/24', 'a_b', 'bücher.example'])(
    'the name %j is refused',
    (name) => expect(readExtraNames(name)).toMatchObject(refusal(/IP address or a host name/)),
  );

  test.each(['127.0.0.1', '0.0.0.0', 'localhost', '*.example.org', 'fe80::1'])('%s is no load balancer', (address) => {
    expect(readLoadBalancers(address)).toMatchObject(refusal(/no other machine can reach/));
  });

  test('authorizers keep their order, in any letter case', () => {
    expect(mode(' rbac, node,RBAC\n')).toBe('RBAC,Node');
    expect(mode('AlwaysAllow')).toBe('AlwaysAllow');
    expect(mode('Node,RBAC,Webhook', 'authorization-webhook-config-file=/f')).toBe('Node,RBAC,Webhook');
  });

  test.each([
    ['RBAC', '', /no kubelet may use the API/],
    ['Node', '', /the controllers and the scheduler/],
    ['', '', /no kubelet/],
    ['Node,RBAC,Bogus', '', /the modes are/],
    ['Node,RBAC,Webhook', '', /add authorization-webhook-config-file=<path> to api-extra-args/],
    ['Node,RBAC', 'authorization-mode=RBAC', /^api-extra-args is .*no kubelet/],
  ])('authorization-mode=%s with %j is refused', (text, args, pattern) => {
    expect(mode(text, args)).toMatchObject(refusal(pattern));
  });

  const under = (plugin, more = {}) => ({
    cniFiles: [`10-${plugin}.conflist`],
    nvidia: false,
    inherited: false,
    ...more,
  });

  test('privileged pods cannot be forbidden under a CNI plugin that runs as such', () => {
    expect(allowsPrivileged('false', under('calico'), true)).toMatchObject(refusal(/calico runs as privileged/));
    expect(allowsPrivileged('false', under('flannel'), true)).toBe(false);
  });

  test("auto allows them, but a cluster that was taken over keeps the Python charms' rule", () => {
    const inherited = true;
    const clusters = [
      under('flannel'),
      under('flannel', { inherited }),
      under('cilium', { inherited }),
      under('flannel', { inherited, nvidia: true }),
    ];
    expect(clusters.map((needs) => allowsPrivileged('auto', needs))).toEqual([true, false, true, true]);
  });
});
