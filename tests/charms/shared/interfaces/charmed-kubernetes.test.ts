// Forms of the data that the whole-cluster tests do not send.
import { beforeAll, describe, expect, test } from '@jest/globals';
import { containerRuntime } from '../../../../charms/shared/interfaces/container-runtime.js';
import { etcdInterface } from '../../../../charms/shared/interfaces/etcd.js';
import { kubeControl } from '../../../../charms/shared/interfaces/kube-control.js';
import { answerTo } from '../../../../charms/shared/interfaces/tls-certificates.js';
import { issue, newAuthority, newKey, publicKeyOf } from '../../../../charms/shared/kubernetes/pki.js';
import { authorityId, isIssuedBy, namesMissingFrom } from '../../../../charms/shared/kubernetes/trust.js';
import { observeAuthority } from '../../../../charms/shared/kube-node/related/certificates.js';
import { observeCni, podRangesOf } from '../../../../charms/shared/kube-node/related/cni.js';

describe('tls-certificates', () => {
  const UNIT = 'kubernetes-worker/0';
  let root, intermediate, bag;

  beforeAll(async () => {
    const now = Date.now();
    const [key, middleKey] = [newKey(), newKey()];
    const subject = (commonName, names) => ({ commonName, names, usage: ['server'] as const });
    root = await newAuthority('root', now);
    intermediate = {
      key: middleKey,
      certificate: await issue(root, subject('middle', []), publicKeyOf(middleKey), now),
    };
    const cert = await issue(
      intermediate,
      subject('a', ['10.0.0.7', 'fd00::7', 'Host-A', '*.example']),
      publicKeyOf(key),
      now,
    );
    bag = { ca: root.certificate, 'kubernetes-worker_0.server.cert': cert, 'kubernetes-worker_0.server.key': key };
  });

  test('a certificate from an intermediate CA is sound only with the chain, which is appended', () => {
    expect(isIssuedBy(bag.ca, answerTo(UNIT, bag).server)).toBe(false);
    const { server } = answerTo(UNIT, { ...bag, chain: intermediate.certificate });
    expect(server.certificate).toContain(intermediate.certificate);
    expect(isIssuedBy(bag.ca, server)).toBe(true);
  });

  test("the chain may be in any order, and in another unit's bag than the answer", () => {
    const { ca, ...answer } = bag;
    const shared = { ca, chain: `${root.certificate}\n${intermediate.certificate}` };
    const units = [
      { data: shared, raw: shared },
      { data: {}, raw: answer },
    ];
    const context = { unit: { name: UNIT }, machine: { readFile: () => undefined }, config: {}, conceal() {} };
    const { servers, blocked } = observeAuthority(context as never, { units } as never, undefined);
    expect([servers.length, blocked]).toEqual([1, undefined]);
  });

  test("another unit's answer, or half of one, is none", () => {
    expect(answerTo('kubernetes-worker/1', bag)).toEqual({ clients: new Map() });
    expect(answerTo(UNIT, { ...bag, 'kubernetes-worker_0.server.key': undefined }).server).toBeUndefined();
  });

  test('names are compared by meaning, and a wildcard stands for no other', () => {
    const names = ['10.0.0.7', 'fd00:0::7', 'host-a', '*.example', 'a.example', '10.0.0.8'];
    expect(namesMissingFrom(answerTo(UNIT, bag).server.certificate, names)).toEqual(['a.example', '10.0.0.8']);
  });

  test("a CA is the same one with CRLF, and after easyrsa's text dump", () => {
    const saved = `Certificate:\r\n    Data:\r\n${root.certificate.replaceAll('\n', '\r\n')}`;
    expect(authorityId(saved)).toMatch(/^[0-9a-f]{64}$/);
    expect(authorityId(saved)).toBe(authorityId(root.certificate));
    expect(authorityId(intermediate.certificate)).not.toBe(authorityId(root.certificate));
  });
});

test.each(['"unix:///run/a.sock"', 'unix:///run/a.sock', '"/run/a.sock"'])(
  'container-runtime: the socket %s',
  (text) => {
    expect(containerRuntime.requirer.unit.socket.read(text).value).toBe('unix:///run/a.sock');
  },
);

test.each([
  ['true', true],
  ['false', false],
  ['null', false],
])('container-runtime: nvidia_enabled %s', (text, value) => {
  expect(containerRuntime.requirer.unit.nvidia_enabled.read(text)).toEqual({ value });
});

describe('kube-control, as the reactive control plane writes it', () => {
  const fields = kubeControl.provider.unit;

  test("a token that is not made yet does not hide the other workers' entries", () => {
    const entry = { scope: 'worker/0', kubelet_token: 'k', proxy_token: 'p', client_token: 'c' };
    const creds = { a: entry, b: { ...entry, scope: 'worker/1', kubelet_token: null } };
    expect(fields.creds.read(JSON.stringify(creds))).toEqual({ value: creds });
  });

  test('an IPv6 endpoint has no brackets, and one that is no URL is a problem', () => {
    const read = (...urls: string[]) => fields['api-endpoints'].read(JSON.stringify(urls));
    expect(read('https://fd00::5:6443', 'https://10.0.0.5:6443').value).toEqual([
      'https://[fd00::5]:6443',
      'https://10.0.0.5:6443',
    ]);
    expect(read('https://a:b').problem).toBe('cannot be read');
  });
});

test('etcd: the members may be IPv6 addresses or names, with stray spaces', () => {
  const field = etcdInterface.provider.unit.connection_string;
  const urls = field.read('https://[fd00::2]:2379, https://etcd-1.example:2379\n').value;
  expect(urls).toEqual(['https://[fd00::2]:2379', 'https://etcd-1.example:2379']);
  expect(field.validate(urls)).toEqual([]);
});

describe('kubernetes-cni', () => {
  const plugin = (application: string, cidr?: string) => ({ application, units: [{ data: { cidr } }] });
  const rangesOf = (...relations) => podRangesOf(observeCni(relations), '10.9.0.0/16');

  test('takes dual stack, from the first plugin by name', () => {
    expect(rangesOf(plugin('flannel', '10.2.0.0/16'), plugin('calico', '192.168.0.0/16, FD00:C0::/48'))).toBe(
      '192.168.0.0/16,fd00:c0::/48',
    );
  });

  test('keeps the range through a gap in the data, and drops it with the relation', () => {
    expect(rangesOf(plugin('calico'))).toBe('10.9.0.0/16');
    expect(rangesOf()).toBeUndefined();
  });
});
