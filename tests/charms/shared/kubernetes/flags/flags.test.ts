import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { execFileSync } from 'node:child_process';
import {
  cloudFlags,
  commandLine,
  explainFlags,
  mergeFlags,
  ownFlags,
  readExtraArgs,
  snapArgs,
} from '../../../../../charms/shared/kubernetes/flags/index.js';
import { anyValue, quoted } from './values.js';

const read = (text, previous?) => readExtraArgs('kube-apiserver', 'api-extra-args', text, previous);
const argv = (text, own = {}) => commandLine(mergeFlags([ownFlags(own), read(text)]));

describe('syntax', () => {
  test.each(['--v=4 --log-json', '-v=4 log_json=true', '\ufeff LOG-JSON \\\r\n # why\r\n\tv="4"\r\n'])(
    '%j means the same as the plain form',
    (text) => expect(read(text)).toEqual(read('v=4 log-json')),
  );

  test.each([
    ['oidc-username-prefix="my corp:"', '--oidc-username-prefix=my corp:'],
    ['oidc-username-prefix=-', '--oidc-username-prefix=-'],
    ['x=a/v1=true', '--x=a/v1=true'],
    ['audit-log-path=', '--audit-log-path='],
    [String.raw`x=it's\d+#$HOME`, String.raw`--x=it's\d+#$HOME`],
    [String.raw`x="a \"b\" \\ \d"`, String.raw`--x=a "b" \ \d`],
    [`x='{"a": 1}\n'`, '--x={"a": 1}\n'],
  ])('%j gives one flag', (text, flag) => expect(argv(text)).toEqual([flag]));

  test.each([
    ['x="a b', 'ends with the same quote'],
    ['x="a"b', 'ends with the same quote'],
    ['--v 4', 'write v=<value>'],
    ['--feature-gates X=true', 'write feature-gates=<value>'],
    ['prefix=my corp:', 'quote a value that has spaces'],
    ['"v=4"', 'each item is name=value'],
    ['\u2013v=4', 'each item is name=value'],
    ['v-=4', 'each item is name=value'],
    ['x=a\0b', 'no command line can carry'],
    ['a '.repeat(9000), 'larger than 16 KiB'],
  ])('bad text %# is refused with the remedy', (text, reason) => {
    expect(read(text).message).toMatch(/^api-extra-args is /);
    expect(read(text).message).toContain(reason);
  });
});

describe('merging', () => {
  const own = { v: 2, 'enable-admission-plugins': 'NodeRestriction', 'feature-gates': 'A=true,B=true' };

  test('lists are added to, other flags replaced, and what leaves the option leaves the process', () => {
    expect(
      argv('v=4 enable-admission-plugins=AlwaysPullImages feature-gates=X=true feature-gates=B=false', own),
    ).toEqual([
      '--enable-admission-plugins=NodeRestriction,AlwaysPullImages',
      '--feature-gates=A=true,B=false,X=true',
      '--v=4',
    ]);
    expect(argv('', own)).toEqual([
      '--enable-admission-plugins=NodeRestriction',
      '--feature-gates=A=true,B=true',
      '--v=2',
    ]);
  });

  test('a default can be removed, replaced whole, or disabled', () => {
    expect(argv('v- feature-gates- feature-gates=X=true disable-admission-plugins=NodeRestriction', own)).toEqual([
      '--disable-admission-plugins=NodeRestriction',
      '--feature-gates=X=true',
    ]);
  });

  test("issuers come in order, before the charm's, which running pods still need", () => {
    const issuers = (text) => argv(text, { 'service-account-issuer': 'own' }).map((flag) => flag.split('=')[1]);
    const both = 'service-account-issuer=https://b.example service-account-issuer=https://a.example';
    expect(issuers(both)).toEqual(['https://b.example', 'https://a.example', 'own']);
    expect(issuers(`service-account-issuer- ${both}`)).toEqual(['https://b.example', 'https://a.example']);
    expect(issuers('service-account-issuer=own service-account-issuer=b')).toEqual(['own', 'b']);
  });

  test("an application's option wins over the cluster's, and each flag knows its origin", () => {
    const layers = [
      ownFlags({ v: 0, config: '/c', 'feature-gates': 'A=true' }),
      readExtraArgs('kubelet', 'cluster-kubelet-extra-args', 'v=1 max-pods=50'),
      readExtraArgs('kubelet', 'kubelet-extra-args', 'v=2 feature-gates=B=true'),
    ];
    expect(explainFlags(mergeFlags(layers)).split('\n')).toEqual([
      '--config=/c  (charm)',
      '--feature-gates=A=true,B=true  (charm, kubelet-extra-args)',
      '--max-pods=50  (cluster-kubelet-extra-args)',
      '--v=2  (kubelet-extra-args)',
    ]);
  });
});

describe('flags that would not work', () => {
  test.each([
    ['kube-proxy', 'proxy-mode=ipvs', 'set mode in proxy-extra-config'],
    ['kube-proxy', 'feature-gates=X=true', 'set featureGates in proxy-extra-config'],
    ['kube-scheduler', 'kube-api-qps=200', 'ignores --kube-api-qps'],
    ['kube-apiserver', 'service-cluster-ip-range=10.0.0.0/16', 'set service-cidr'],
    ['kube-apiserver', 'secure-port=443', 'port 6443'],
    ['kubelet', 'version', 'exit at once'],
    ['kubelet', 'hostname-override=a', 'name the machine'],
    ['kubelet', 'register-node=False', 'never get a Node'],
    ['kubelet', 'rotate-server-certificates', 'nothing would approve'],
  ])('%s with %s is refused', (component, text, remedy) => {
    expect(readExtraArgs(component, 'option', text).message).toContain(remedy);
  });

  test.each([
    ['kube-proxy', 'v=3 hostname-override=a'],
    ['kube-scheduler', 'profiling=false'],
    ['kubelet', 'constructor=1 cloud-provider=external'],
  ])('%s with %s is accepted', (component, text) => {
    expect(readExtraArgs(component, 'option', text).edits).toHaveLength(text.split(' ').length);
  });

  test('a flag that needs more than a restart can be deployed with, and not changed', () => {
    const deployed = read('etcd-prefix=/a encryption-provider-config=/e');
    expect(read('v=1 --etcd-prefix=/a encryption-provider-config=/f', deployed).edits).toHaveLength(3);
    expect(read('encryption-provider-config=/e', deployed).message).toContain('--etcd-prefix cannot change');
    expect(read('etcd-prefix=/a', deployed).message).toContain('cannot read what it has encrypted');
  });

  test('a flag that counts only at registration can be taken out, and not added', () => {
    const kubelet = (text, previous?) => readExtraArgs('kubelet', 'kubelet-extra-args', text, previous);
    expect(kubelet('', kubelet('node-labels=a=b')).edits).toEqual([]);
    expect(kubelet('node-labels=a=b', kubelet('')).message).toContain('use the labels option');
  });
});

describe('cloud flags', () => {
  const flagsOf = (component, cloud) => snapArgs(mergeFlags([cloudFlags(component, cloud)]));
  const inTree = '--cloud-config=/f --cloud-provider=azure';
  const gate = '--feature-gates=DisableCloudProviders=false';
  const external = '--cloud-provider=external';

  test.each([
    [28, `${inTree} --configure-cloud-routes=false`, inTree],
    [
      29,
      `${inTree} --configure-cloud-routes=false ${gate}`,
      `${inTree} ${gate},DisableKubeletCloudCredentialProviders=false`,
    ],
    ...[30, 31, 32, 33, 34, 35].map((minor) => [minor, `--cloud-config=/f ${external}`, external]),
  ])('on 1.%d', (minor, controllerManager, kubelet) => {
    const components = ['kube-controller-manager', 'kubelet', 'kube-apiserver', 'kube-scheduler', 'kube-proxy'];
    const all = (cloud) => components.map((component) => flagsOf(component, { minor, ...cloud }));
    expect(all({ configPath: '/f' })).toEqual([controllerManager, kubelet, '', '', '']);
    expect(all({ configPath: '/f', external: true })).toEqual([external, external, minor < 29 ? external : '', '', '']);
    expect(all({})).toEqual(['', '', '', '', '']);
  });
});

test.each([
  ['declare', 'declare -a args="($(cat))"', 'C'],
  ['eval', 'eval "args=($(cat))"', 'C.UTF-8'],
])("any value survives the option, `snap set` and bash's %s", (_, launcher, locale) => {
  const property = fc.property(fc.array(anyValue, { minLength: 40, maxLength: 60 }), (values) => {
    const option = values.map((text, index) => `f${100 + index}=${quoted(text)}`).join('\n');
    const stored = JSON.parse(JSON.stringify(snapArgs(mergeFlags([read(option)]))));
    const script = `${launcher}; printf '%s\\0' "\${args[@]}"`;
    const env = { PATH: process.env.PATH, LC_ALL: locale };
    const received = execFileSync('bash', ['--norc', '-c', script], { input: `${stored}\n`, encoding: 'utf8', env });
    expect(received.split('\0').slice(0, -1)).toEqual(values.map((text, index) => `--f${100 + index}=${text}`));
  });
  fc.assert(property, { numRuns: 30 });
});
