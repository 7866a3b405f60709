import { beforeEach, describe, expect, test } from '@jest/globals';
import { isStop } from '../../../lib/index.js';
import { extraFilesOf } from '../../../charms/shared/kube-node/extra-files/settings.js';
import { Cluster, CONTROL_PLANE, daemon, WORKER } from '../cluster/support.js';

const FOLDER = '/root/cdk/extra-files';
const [CA, HOOK] = [`${FOLDER}/ca.crt`, `${FOLDER}/hook`];
/** The simulated programs exit on a file that has this in it. */
const BAD = 'no-such-format';

describe('on a cluster', () => {
  let cluster: Cluster;
  beforeEach(async () => {
    cluster = await Cluster.deployed({ planes: 2, workers: 2, channel: '1.34/stable' });
  });

  const read = (application, component, path) =>
    cluster.nodes(application).map((unit) => cluster.model.machine(unit).process(daemon(component))?.readFile(path));
  const restarted = () => cluster.restarts.map(({ service }) => service);
  const statuses = (application) => cluster.nodes(application).map((unit) => cluster.model.status(unit));
  async function after(command) {
    cluster.mark();
    command();
    await cluster.model.settle({ order: 'random' });
  }

  test('a file restarts only the program that names it, rolls back when bad, and reaches a new unit', async () => {
    await cluster.change(CONTROL_PLANE, { 'extra-files': 'ca.crt: one', 'api-extra-args': `oidc-ca-file=${CA}` });
    await cluster.change(CONTROL_PLANE, { 'extra-files': '{ca.crt: two, unused: x}' });
    expect(read(CONTROL_PLANE, 'kube-apiserver', CA)).toEqual(['two', 'two']);
    expect([restarted(), cluster.fewestReadyApiServers]).toEqual([['kube-apiserver', 'kube-apiserver'], 1]);

    await cluster.change(CONTROL_PLANE, { 'extra-files': `ca.crt: ${BAD}` });
    expect(cluster.restartedUnits()).toHaveLength(1);
    expect(statuses(CONTROL_PLANE).join()).toContain('rolled back');
    await after(() => cluster.model.addUnit(CONTROL_PLANE));
    expect(read(CONTROL_PLANE, 'kube-apiserver', CA)).toEqual(['two', 'two', 'two']);

    await cluster.change(CONTROL_PLANE, { 'extra-files': null });
    expect(statuses(CONTROL_PLANE).join()).toMatch(
      /api-extra-args has --oidc-ca-file with \S+ca.crt, but there is no such/,
    );
    expect(restarted()).toEqual([]);

    await cluster.change(CONTROL_PLANE, { 'api-extra-args': null });
    cluster.expectActive();
    expect(cluster.model.machines().flatMap((machine) => machine.listDirectory(FOLDER))).toEqual([]);
  });

  test.each([
    [CONTROL_PLANE, 'kube-apiserver', { 'api-extra-args': `oidc-ca-file=${HOOK}` }],
    [WORKER, 'kubelet', { 'kubelet-extra-args': `tls-private-key-file=${HOOK}` }],
  ])("a secret's new revision on %s is a change, and a bad one is rolled back", async (application, program, flags) => {
    const uri = cluster.model.addSecret('files', { hook: 'first-password' });
    cluster.model.grantSecret(uri, application);
    await cluster.change(application, { 'extra-files-secret': uri, ...flags });
    await after(() => cluster.model.updateSecret(uri, { hook: '\ufeffsecond-password\r\n' }));
    expect(read(application, program, HOOK)).toEqual(['second-password\n', 'second-password\n']);
    expect(restarted()).toEqual([program, program]);
    expect(cluster.model.machine(`${application}/0`).fileMode(HOOK)).toBe(0o600);

    await after(() => cluster.model.updateSecret(uri, { hook: BAD }));
    expect(cluster.restartedUnits()).toHaveLength(1);
    expect(statuses(application).join()).toContain('rolled back');
    await after(() => cluster.model.addUnit(application));
    expect(read(application, program, HOOK)).toEqual(['second-password\n', 'second-password\n', undefined]);
    expect(restarted()).not.toContain(program);
    expect(statuses(application)[2]).toContain('extra-files-secret');

    await after(() => cluster.model.updateSecret(uri, { hook: 'third-password' }));
    expect(read(application, program, HOOK)).toEqual(['third-password', 'third-password', 'third-password']);
    cluster.expectActive();
    const { results } = await cluster.model.run(`${application}/leader`, 'show-config');
    expect(JSON.stringify([cluster.model.relations(), cluster.model.log(), results])).not.toMatch(/\w-password/);
    await cluster.model.checkIdempotent();
  });

  test('a file that a config key names is an input, and so is one that this file names', async () => {
    const files = (text) => JSON.stringify({ resolvers: `# from ${CA}.`, 'ca.crt': text });
    await cluster.change(WORKER, {
      'extra-files': files('one'),
      'kubelet-extra-config': `resolvConf: ${FOLDER}/resolvers`,
    });
    await cluster.change(WORKER, { 'extra-files': files('two') });
    expect([read(WORKER, 'kubelet', CA), restarted()]).toEqual([
      ['two', 'two'],
      ['kubelet', 'kubelet'],
    ]);
  });

  test('a config file of its own is tried before it is written', async () => {
    const files = JSON.stringify({ kubelet: '{"maxPods": "many"}' });
    await cluster.change(WORKER, { 'extra-files': files, 'kubelet-extra-args': `config=${FOLDER}/kubelet` });
    expect(statuses(WORKER)[0]).toMatch(/^blocked: .*kubelet .* rejects it .*maxPods/);
    expect([restarted(), cluster.model.machine(`${WORKER}/0`).listDirectory(FOLDER)]).toEqual([[], []]);
  });

  test.each([
    [CONTROL_PLANE, 'kube-apiserver', 'api-extra-args', 'oidc-ca-file'],
    [WORKER, 'kubelet', 'kubelet-extra-args', 'tls-cert-file'],
  ])(
    'a new unit of %s without a file that was copied by hand blocks, until the remedy',
    async (application, program, option, flag) => {
      for (const machine of cluster.model.machines())
        machine.files.set('/root/cdk/mine', { content: 'x', mode: 0o600 });
      await cluster.change(application, { [option]: `${flag}=/root/cdk/mine` });
      await after(() => cluster.model.addUnit(application));
      expect(statuses(application)[2]).toContain(
        `blocked: ${option} has --${flag} with /root/cdk/mine, which this machine lacks`,
      );
      expect(restarted()).not.toContain(program);

      await cluster.change(application, { 'extra-files': 'ca.crt: x', [option]: `${flag}=${CA}` });
      expect(read(application, program, CA)).toEqual(['x', 'x', 'x']);
      cluster.expectActive();
    },
  );
});

const settingsOf = (text: string, secret?: object) =>
  extraFilesOf({ 'extra-files': text, 'extra-files-secret': secret && 'secret:x' }, { secret, written: {} });

test.each([
  ['/etc/passwd: x', 'is not a file directly in'],
  ['/root/cdk/ca.crt: x', 'is not a file directly in'],
  [`${FOLDER}/../ca.crt: x`, 'is not a file directly in'],
  ['..: x', 'is not a file directly in'],
  ['.ca.crt.charmkit: x', 'is not a file directly in'],
  [`{ca.crt: x, ${CA}: y}`, 'it has ca.crt twice'],
  ['policy.yaml: {kind: Policy}', 'write "policy.yaml: |"'],
  ['ca.crt:', 'ca.crt is not text'],
  ['ca.crt: "\\0"', 'is not UTF-8 text'],
  ['-----BEGIN CERTIFICATE-----', 'not a map'],
  [`ca.crt: ${'x'.repeat(140_000)}`, 'at most 128 KiB'],
  [JSON.stringify({ ...Array(65).fill('x') }), 'at most 64'],
  ['hook: x', 'extra-files-secret has hook too'],
])('a mistake is refused (%#)', (text, reason) => {
  const refusal = settingsOf(text, { hook: 'y' });
  expect(isStop(refusal) && refusal.message).toContain(reason);
});

test('files work however they were saved, and no files leave the settings as they were', () => {
  expect(settingsOf(`\ufeff${CA}: |\r\n  a\r\n  b\r\n`)).toEqual(settingsOf('ca.crt: "a\\nb\\n"'));
  expect(settingsOf('ca.crt: "a\\nb\\n"')).toEqual({ plain: { 'ca.crt': 'a\nb\n' }, secret: {} });
  expect([settingsOf(''), settingsOf('{}')]).toEqual([undefined, undefined]);
});
