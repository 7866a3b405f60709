// For a cluster with the real metrics-server. Debian's Prometheus does the scraping, in place of grafana-agent's.
import { expect } from '@jest/globals';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fetchPrometheus, PROMETHEUS } from '../support/prometheus.js';
import { Cluster, CONTROL_PLANE, WORKER, type Member } from './support/cluster.js';
import { eventually, type TestController } from './support/controller.js';

/** A subordinate that leaves what its principal offers in a file. */
const AGENT = {
  'metadata.yaml': JSON.stringify({
    name: 'agent',
    summary: 'Stands for grafana-agent',
    description: 'Stands for grafana-agent',
    subordinate: true,
    requires: { 'cos-agent': { interface: 'cos_agent', scope: 'container' } },
  }),
  'manifest.yaml': 'bases: [{name: ubuntu, channel: "24.04"}]',
  dispatch: `#!/bin/sh
case $JUJU_DISPATCH_PATH in *-relation-changed) relation-get config >/run/offer.json ;; esac
status-set active`,
};

export function monitoringCases(local: TestController): void {
  const cluster = new Cluster(local);
  const offerOf = async (member: Member) => JSON.parse(await cluster.on(member, 'cat /run/offer.json'));
  const tokenOf = async (member: Member) =>
    (await offerOf(member)).metrics_scrape_jobs.find((job) => job.authorization).authorization.credentials;
  const pair = async () => [(await cluster.members(CONTROL_PLANE))[0], (await cluster.members(WORKER))[0]];

  async function ask(member: Member, path: string) {
    return JSON.parse(await cluster.on(member, `curl -sS 'http://127.0.0.1:9090/api/v1/${path}'`)).data;
  }

  async function startPrometheus(member: Member): Promise<void> {
    const { metrics_scrape_jobs: jobs, metrics_alert_rules: rules } = await offerOf(member);
    const global = { scrape_interval: '5s', evaluation_interval: '2s' };
    const config = { global, scrape_configs: jobs, rule_files: ['/run/rules.json'] };
    const flags = '--config.file=/run/config.json --storage.tsdb.path=/run/tsdb --web.listen-address=127.0.0.1:9090';
    const write = (path: string, value: object) => `cat >${path} <<'END'\n${JSON.stringify(value)}\nEND\n`;
    const start = `systemd-run --unit=prometheus /opt/juju-local/cache/${PROMETHEUS.name}/prometheus ${flags}`;
    await cluster.on(member, write('/run/rules.json', rules) + write('/run/config.json', config) + start);
  }

  local.test('kubectl top shows every Node, and the pods', async () => {
    const nodes = await cluster.readyNodes();
    await eventually('every Node to have figures', async () => {
      const lines = (await cluster.kubectl('top nodes --no-headers')).split('\n');
      expect(lines).toEqual(nodes.map((name) => expect.stringMatching(`^${name} +[1-9]\\d*m +\\d+% +[1-9]\\d*Mi`)));
      return true;
    });
    const pods = () => cluster.kubectl('top pods --namespace kube-system');
    await eventually('the pods to have figures', async () => /^coredns-\S+ +\d+m +\d+Mi/m.test(await pods()));
  });

  local.test('Prometheus scrapes every published job, and finds every series that an alert rests on', async () => {
    await fetchPrometheus();
    const charm = join(local.directory, 'agent');
    mkdirSync(charm);
    for (const [name, text] of Object.entries(AGENT)) writeFileSync(join(charm, name), text, { mode: 0o755 });
    const restarted = await cluster.watchRestarts(['etcd', 'kube-apiserver', 'kubelet']);
    await local.juju('deploy', charm);
    for (const application of [CONTROL_PLANE, WORKER])
      await local.juju('integrate', 'agent', `${application}:cos-agent`);
    await cluster.settle();
    expect(await restarted()).toEqual([]);

    const members = await pair();
    await Promise.all(members.map(startPrometheus));
    for (const [member, jobs] of [
      [members[0], 10],
      [members[1], 6],
    ] as const) {
      await eventually(`the targets of ${member.unit} to be up`, async () => {
        const { activeTargets } = await ask(member, 'targets');
        const down = activeTargets.filter(({ health }) => health !== 'up');
        expect(down.map(({ scrapeUrl, lastError }) => `${scrapeUrl}: ${lastError}`)).toEqual([]);
        return activeTargets.length === jobs;
      });
      const { groups } = (await offerOf(member)).metrics_alert_rules;
      const used = groups.flatMap(({ rules }) =>
        rules.flatMap(({ expr }) => expr.match(/\b(charmkit|etcd)_\w+/g) ?? []),
      );
      const scraped = await ask(member, 'label/__name__/values');
      expect(used.filter((name) => !scraped.includes(name))).toEqual([]);
      await eventually('no alert to be pending', async () => (await ask(member, 'alerts')).alerts.length === 0);
    }
  });

  local.test('its token reads metrics and nothing else', async () => {
    const [plane, worker] = await pair();
    const paths = ['6443/metrics', '6443/api/v1/secrets', '6443/api/v1/nodes', '10250/pods', '10250/logs/'];
    for (const member of [plane, worker]) {
      const curl = `curl -sk -o /dev/null -w '%{http_code} ' -H 'Authorization: Bearer ${await tokenOf(member)}'`;
      const script = paths.map((path) => `${curl} https://127.0.0.1:${path}`).join('; ');
      expect(await cluster.on(member, script)).toBe('200 403 403 403 403 ');
    }
  });

  local.test('a change that fails raises the alert, and reverting it ends that', async () => {
    const [plane] = await pair();
    const raised = async () => (await ask(plane, 'alerts')).alerts.map(({ labels }) => labels.alertname);
    await local.juju('config', CONTROL_PLANE, 'cloud-config-extra=loadBalancerBackendPoolConfigurationType: nic');
    await eventually('the alert', async () => (await raised()).includes('RolloutHalted'));
    await local.juju('config', CONTROL_PLANE, '--reset', 'cloud-config-extra');
    await eventually('the alert to end', async () => !(await raised()).includes('RolloutHalted'));
    await cluster.onEach(await pair(), 'systemctl stop prometheus');
    await cluster.settle();
  });
}
