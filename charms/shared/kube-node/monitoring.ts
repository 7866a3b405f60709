// The `cos-agent` endpoint, on both charms. Nothing of it is on a machine until an agent is related.
import { combine, type Plan, type PlanInput } from 'charmkit';
import { provideTelemetry, type RuleGroup } from 'charmkit/interfaces';
import { helperDaemon } from '../kubernetes/components/component.js';
import { NODE_ALERTS } from '../kubernetes/monitoring/alerts.js';
import { EXPORTER_PATHS, type EtcdSource, type ExporterConfig } from '../kubernetes/monitoring/config.js';
import { EXPORTER_ADDRESS, NODE_TARGETS, scrapeJobs, type Target } from '../kubernetes/monitoring/jobs.js';
import { PATHS } from '../kubernetes/paths.js';
import { configText } from '../kubernetes/programs/config.js';
import type { NodeDeclaration } from './declaration.js';
import type { NodeFacts } from './settings.js';

type Input = PlanInput<NodeDeclaration, NodeFacts, unknown>;

export const EXPORTER = 'charmkit-exporter';

const ROLLOUT_METRICS = '/var/lib/charmkit-kubernetes/rollout.prom';
const CHARM_METRICS = '/var/lib/charmkit-kubernetes/charm.prom';

/** What a unit has beyond those of every Node. */
export interface Monitored {
  cluster: string;
  token: string | undefined;
  /** The steps after which the token works. */
  after?: readonly string[];
  targets?: readonly Target[];
  alerts?: readonly RuleGroup[];
  certificates?: readonly string[];
  /** In Prometheus's text format. */
  metrics?: string;
  etcd?: EtcdSource;
}

/** Not before the unit's first start, so that a new machine raises no alert. */
export const isMonitored = ({ relations, state }: Input): boolean =>
  relations['cos-agent'].length > 0 && state.kubeletVersion !== undefined;

function exporterPart({ certificates = [], metrics, etcd }: Monitored): Plan<NodeDeclaration> {
  const files = metrics ? [{ path: CHARM_METRICS, content: metrics, immediate: true }] : [];
  const config: ExporterConfig = {
    listen: EXPORTER_ADDRESS,
    textFiles: [ROLLOUT_METRICS, ...files.map(({ path }) => path)],
    certificates: [PATHS.ca, PATHS.serverCertificate, ...certificates],
    etcd,
  };
  const { host, port } = EXPORTER_ADDRESS;
  const daemon = helperDaemon({
    name: EXPORTER,
    description: 'Metrics of the Kubernetes charm',
    program: 'exporter',
    config: { path: '/root/cdk/exporter.json', content: configText(config) },
    async health(machine) {
      const { status, body } = await machine.request({ url: `http://${host}:${port}${EXPORTER_PATHS.health}` });
      return status === 200 ? undefined : `port ${port} does not answer (${body.slice(0, 200)})`;
    },
  });
  return combine<NodeDeclaration>({ files, metricsFile: ROLLOUT_METRICS }, daemon);
}

export function monitoringPart(input: Input, monitored: Monitored): Plan<NodeDeclaration> {
  const { cluster, token, after = [], targets = [], alerts = [] } = monitored;
  const { publish } = provideTelemetry(input, 'cos-agent', {
    scrapeJobs: scrapeJobs([...targets, ...NODE_TARGETS], { node: input.facts.host.nodeName, cluster, token }),
    alerts: [NODE_ALERTS, ...alerts],
  });
  return { ...exporterPart(monitored), publish: publish?.map((bag) => ({ ...bag, after: [...after, EXPORTER] })) };
}
