// What the Kubernetes charms tell an agent, judged by promtool and cosl. Real scrapes are in the end-to-end suite.
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { join } from 'node:path';
import { BinaryCache, cacheDirectory, systemEntry } from '../../lib/local/machines/cache.js';
import { issue, newAuthority, newKey, publicKeyOf } from '../../charms/shared/kubernetes/pki.js';
import { configText } from '../../charms/shared/kubernetes/programs/config.js';
import { offerOf, relateAgent } from '../charms/cluster/agent.js';
import { Cluster, CONTROL_PLANE, WORKER } from '../charms/cluster/support.js';
import { createBench, until } from '../charms/shared/kubernetes/programs/support.js';
import { fetchPrometheus } from '../support/prometheus.js';
import { python } from './support.js';

const DAY = 86_400;

let cluster: Cluster;
let bench: Awaited<ReturnType<typeof createBench>>;
let promtool: string;

beforeAll(async () => {
  promtool = join(await fetchPrometheus(), 'promtool');
  bench = await createBench();
  cluster = await Cluster.deployed({ planes: 1, workers: 1, channel: '1.34/stable' });
  await relateAgent(cluster);
});

afterAll(async () => {
  await bench.stopAll();
  bench.remove();
});

const rulesFile = (unit: string) =>
  bench.write('rules.json', JSON.stringify(offerOf(cluster, unit).metrics_alert_rules));

test.each([CONTROL_PLANE, WORKER])(
  'promtool accepts the jobs and rules of %s, and cosl finds nothing to add',
  async (application) => {
    const config = offerOf(cluster, `${application}/0`);
    const whole = { scrape_configs: config.metrics_scrape_jobs, rule_files: [rulesFile(`${application}/0`)] };
    const checked = await execa(promtool, [
      'check',
      'config',
      '--lint-fatal',
      bench.write('config.json', JSON.stringify(whole)),
    ]);
    expect(checked.stdout).toMatch(/SUCCESS: [1-9]\d* rules found/);

    const { juju_model: model, juju_model_uuid: uuid } = config.metrics_alert_rules.groups[0].rules[0].labels;
    const input = JSON.stringify({ config, topology: { model, model_uuid: uuid, application } });
    const read = JSON.parse(
      (await execa(python('interfaces/bin/python'), ['tests/peers/cosl_rules.py'], { input })).stdout,
    );
    expect(read.rules).toEqual(config.metrics_alert_rules);
    for (const { labels } of read.rules.groups.flatMap(({ rules }) => rules)) expect(labels).toMatchObject(read.labels);
  },
);

/** Each alert, with a series' values at one a minute: those that raise it by the 70th minute, and those that do not. */
const CASES: [alert: string, series: string, raising: string, harmless: string[]][] = [
  ['RolloutHalted', 'charmkit_rollout_halted', '0x60 1x10', ['0x70', '0x67 1x3']],
  ['RolloutStuck', 'charmkit_rollout_stuck', '0x50 1x20', ['0x70', '0x60 1x10']],
  ['CertificateNearItsEnd', 'charmkit_certificate_expiry_timestamp_seconds', `${29 * DAY}x70`, [`${31 * DAY}x70`]],
  ['MonitoredFileUnreadable', 'charmkit_file_readable', '0x70', ['1x70']],
  ['EtcdMemberLost', 'charmkit_etcd_member_up', '1x60 0x10', ['1x70', '1x67 0x3']],
  ['EtcdHasNoLeader', 'etcd_server_has_leader', '1x66 0x4', ['1x70', '1x69 0']],
  ['BackupFailed', 'charmkit_backup_failed', '0x50 1x20', ['0x70', '1x60 0x10']],
  ['BackupOverdue', 'charmkit_backup_due_timestamp_seconds', '60x70', ['3600x70', '9000x70']],
];

test('promtool finds that each alert fires on its trouble, and not on a passing one', async () => {
  const unit = `${CONTROL_PLANE}/0`;
  const published = offerOf(cluster, unit).metrics_alert_rules.groups.filter(
    ({ name }) => !name.includes('HostHealth'),
  );
  expect(published.flatMap(({ rules }) => rules.map(({ alert }) => alert))).toEqual(CASES.map(([alert]) => alert));

  // Two units report each trouble. That makes one alert if the trouble is the application's, and two if it is a unit's.
  const scenario = (alert: string, name: string, values: string, count: number) => ({
    name: `${alert} on ${values}`,
    interval: '1m',
    input_series: [0, 1].map((number) => ({ series: `${name}{juju_unit="plane/${number}"}`, values })),
    promql_expr_test: [
      {
        expr: `count(ALERTS{alertname="${alert}", alertstate="firing"}) or vector(0)`,
        eval_time: '70m',
        exp_samples: [{ labels: '{}', value: count }],
      },
    ],
  });
  const tests = CASES.flatMap(([alert, series, raising, harmless]) => [
    scenario(alert, series, raising, /^Rollout|MemberLost/.test(alert) ? 1 : 2),
    ...harmless.map((values) => scenario(alert, series, values, 0)),
  ]);
  const file = bench.write(
    'tests.json',
    JSON.stringify({ rule_files: [rulesFile(unit)], evaluation_interval: '1m', tests }),
  );
  const { all } = await execa(promtool, ['test', 'rules', file], { all: true, reject: false });
  expect(all).toContain('SUCCESS');
});

test('the exporter reports the lost members of a real etcd, with or without a quorum', async () => {
  const now = Date.now();
  const [authority, key] = [await newAuthority('etcd', now), newKey()];
  const subject = { commonName: 'etcd', names: ['127.0.0.1'], usage: ['server', 'client'] as const };
  const tls = {
    caFile: bench.write('etcd-ca.crt', authority.certificate),
    certFile: bench.write('etcd.crt', await issue(authority, subject, publicKeyOf(key), now)),
    keyFile: bench.write('etcd.key', key),
  };
  const freeUrl = async () => `https://127.0.0.1:${(await bench.freeAddress()).port}`;
  const members = [];
  for (const name of ['a', 'b', 'c']) members.push({ name, clientUrl: await freeUrl(), peerUrl: await freeUrl() });
  const binary = join(
    await new BinaryCache(cacheDirectory()).ensure(systemEntry()),
    'packages/etcd-server/usr/bin/etcd',
  );
  const processes = members.map(({ name, clientUrl, peerUrl }) => {
    const flags = [
      ...[`name=${name}`, `data-dir=${tls.keyFile}.${name}`],
      `initial-cluster=${members.map((each) => `${each.name}=${each.peerUrl}`).join()}`,
      ...[`listen-client-urls=${clientUrl}`, `advertise-client-urls=${clientUrl}`],
      ...[`listen-peer-urls=${peerUrl}`, `initial-advertise-peer-urls=${peerUrl}`],
      ...[
        `trusted-ca-file=${tls.caFile}`,
        `cert-file=${tls.certFile}`,
        `key-file=${tls.keyFile}`,
        'client-cert-auth',
      ].flatMap((flag) => [flag, `peer-${flag}`]),
    ];
    return execa(
      binary,
      flags.map((flag) => `--${flag}`),
      { reject: false, stdio: 'ignore' },
    );
  });
  const kill = (index: number) => (processes[index].kill('SIGKILL'), processes[index]);

  const listen = await bench.freeAddress();
  const chain = bench.write('chain.crt', `${authority.certificate}${bench.pair.cert}`);
  const damaged = bench.write('damaged.crt', 'nothing');
  const textFiles = [bench.write('own.prom', '# HELP passed_on It is.\npassed_on 7\n')];
  const config = { listen, textFiles, certificates: [chain, damaged], etcd: { ...members[0], ...tls } };
  bench.start('../monitoring/exporter', bench.write('exporter.json', configText(config)));
  const scrape = (path: string) =>
    fetch(`http://127.0.0.1:${listen.port}${path}`).then(
      (response) => response.text(),
      () => '',
    );
  const states = async () =>
    [...(await scrape('/metrics')).matchAll(/member_up\{member="(.*)"\} (\d)/g)]
      .map(([, name, up]) => name + up)
      .sort()
      .join(' ');

  try {
    await until(async () => /^etcd_server_has_leader 1$/m.test(await scrape('/metrics/etcd')));
    await until(async () => (await states()) === 'a1 b1 c1');
    const text = await scrape('/metrics');
    await execa(promtool, ['check', 'metrics'], { input: text });
    expect(text).toContain('passed_on 7\n');
    expect(text).toContain(`charmkit_file_readable{path="${damaged}"} 0\n`);
    const end = Number(/expiry_timestamp_seconds\{.*chain.crt"\} (\d+)/.exec(text)[1]);
    expect(Math.round((end - now / 1000) / DAY)).toBe(365);

    await kill(2);
    expect(await states()).toBe('a1 b1 c0');
    await kill(1);
    expect(await states()).toBe('a1 b0 c0');
    await until(async () => /^etcd_server_has_leader 0$/m.test(await scrape('/metrics/etcd')));
    await kill(0);
    expect(await states()).toBe('a0');
    expect((await fetch(`http://127.0.0.1:${listen.port}/metrics/etcd`)).status).toBe(502);
  } finally {
    await Promise.all([0, 1, 2].map(kill));
  }
});
