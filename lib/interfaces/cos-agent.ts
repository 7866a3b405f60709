import { defineInterface, digest, field, schema, type Infer } from '../index.js';
import { openObject, type PartPlan, type PartView, type RelationAs } from './part.js';
import { storedXz } from './xz.js';

const texts = schema.array(schema.string());
const anyObject = schema.record(schema.unknown());

const ruleGroupSchema = openObject({
  name: schema.string(),
  rules: schema.array(
    openObject({
      alert: schema.optional(schema.string()),
      record: schema.optional(schema.string()),
      expr: schema.string(),
      for: schema.optional(schema.string()),
      labels: schema.optional(anyObject),
      annotations: schema.optional(anyObject),
    }),
  ),
});
const rulesSchema = openObject({ groups: schema.optional(schema.array(ruleGroupSchema)) });

/** A group of rules, as in a rule file of Prometheus or Loki. */
export type RuleGroup = Infer<typeof ruleGroupSchema>;

/** Metrics, alert rules and dashboards, for a subordinate such as `grafana-agent`. The observed charm provides it. */
export const cosAgent = defineInterface({
  name: 'cos_agent',
  provider: {
    unit: {
      config: field.json(
        openObject({
          metrics_scrape_jobs: schema.array(anyObject),
          metrics_alert_rules: rulesSchema,
          log_alert_rules: rulesSchema,
          /** Each is JSON, in the .xz format, in Base64. */
          dashboards: texts,
          log_slots: texts,
          tracing_protocols: schema.optional(schema.nullable(texts)),
        }),
      ),
    },
  },
  requirer: {
    unit: {
      receivers: field.json(
        schema.array(
          openObject({
            protocol: openObject({ name: schema.string(), type: schema.oneOf(['http', 'grpc']) }),
            url: schema.nullable(schema.string()),
          }),
        ),
      ),
    },
  },
});

/** What a unit offers to the agent on its machine. */
export interface Telemetry {
  /** Plain HTTP on `localhost`. The default path is `/metrics`. */
  metrics?: readonly { port: number; path?: string }[];
  /** Prometheus's own `scrape_config`s, for TLS, a login or relabelling. */
  scrapeJobs?: readonly Record<string, unknown>[];
  /** PromQL. Alerts for a target that is down or missing are added. */
  alerts?: readonly RuleGroup[];
  /** LogQL. */
  logAlerts?: readonly RuleGroup[];
  /** Grafana's JSON models, as objects or as text. */
  dashboards?: readonly (object | string)[];
  /** Snap slots with logs, each as `snap:slot`. */
  logSlots?: readonly string[];
  /** Such as `otlp_http`. The agent answers with their URLs, in `receivers`. */
  tracing?: readonly string[];
}

type Topology = Record<'juju_model' | 'juju_model_uuid' | 'juju_application', string>;

/** Operators silence and route these by the names that they have in every other charm. */
const HOST_HEALTH: RuleGroup = {
  name: 'HostHealth',
  rules: [
    {
      alert: 'HostDown',
      expr: 'up < 1',
      for: '5m',
      labels: { severity: 'critical' },
      annotations: { summary: '{{ $labels.instance }} has given no metrics for five minutes.' },
    },
    {
      alert: 'HostMetricsMissing',
      expr: 'absent(up)',
      for: '5m',
      labels: { severity: 'warning' },
      annotations: { summary: 'No agent has reported on {{ $labels.juju_application }} for five minutes.' },
    },
  ],
};

/** Names and labels rules as `cosl` does. Prometheus and Loki then narrow each expression by its rule's labels. */
function withTopology(groups: readonly RuleGroup[], topology: Topology, anyStream: string): Infer<typeof rulesSchema> {
  const prefix = `${topology.juju_model}_${topology.juju_model_uuid.slice(0, 8)}_${topology.juju_application}`;
  const named = groups.map((group) => ({
    ...group,
    name: `${prefix}_${group.name.replace(/_rules$/, '')}_rules`.replace(/[^\w:]/g, '_'),
    rules: group.rules.map((rule) => ({
      ...rule,
      expr: rule.expr.replace(/%%juju_topology%%(,?)/g, anyStream && `${anyStream}$1`),
      labels: { ...topology, ...rule.labels },
    })),
  }));
  return named.length > 0 ? { groups: named } : {};
}

function scrapeJobsOf({ metrics = [], scrapeJobs = [] }: Telemetry, application: string): Record<string, unknown>[] {
  const plain = metrics.map(({ port, path = '/metrics' }) => ({
    metrics_path: path,
    static_configs: [{ targets: [`localhost:${port}`] }],
  }));
  // One agent scrapes for every application on the machine, and refuses two jobs of one name.
  return [...scrapeJobs, ...plain].map(({ job_name: name = 'default', ...job }: Record<string, unknown>) => ({
    ...job,
    job_name: `${application}_${String(name)}_${digest(job).slice(0, 8)}`,
  }));
}

const packDashboard = (model: object | string): string =>
  storedXz(Buffer.from(typeof model === 'string' ? model.trim() : JSON.stringify(model))).toString('base64');

/**
 * Tells the agent on this machine what to collect. It is a part of the plan. The endpoint needs no `scope`.
 *
 * @example
 * plan: (input) => combine(site(input), provideTelemetry(input, 'cos-agent', { metrics: [{ port: 9100 }] })),
 */
export function provideTelemetry<E extends string>(
  view: PartView<E, RelationAs<typeof cosAgent, 'provider'>>,
  endpoint: E,
  telemetry: Telemetry,
): PartPlan {
  const relations = view.relations[endpoint];
  if (relations.length === 0) return {};
  const { model, unit } = view;
  const { alerts = [], logAlerts = [], dashboards = [], logSlots = [], tracing } = telemetry;
  const topology = { juju_model: model.name, juju_model_uuid: model.uuid, juju_application: unit.application };
  const jobs = scrapeJobsOf(telemetry, unit.application);
  const config = {
    metrics_scrape_jobs: jobs,
    metrics_alert_rules: withTopology(jobs.length > 0 ? [...alerts, HOST_HEALTH] : alerts, topology, ''),
    log_alert_rules: withTopology(logAlerts, topology, 'job=~".+"'),
    dashboards: dashboards.map(packDashboard),
    log_slots: [...logSlots],
    tracing_protocols: tracing ? [...tracing] : null,
  };
  return { publish: relations.map((relation) => relation.publish({ unit: { config } })) };
}
