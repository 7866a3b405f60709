import { isIP } from 'node:net';
import { defineInterface, field, schema } from '../index.js';
import { openObject, type PartContext, type PartPlan, type RelationAs } from './part.js';

const optionalText = schema.optional(schema.nullable(schema.string()));
const portSchema = schema.integer({ minimum: 1, maximum: 65535 });
const flag = field.json(schema.nullable(schema.boolean()));

/** One URL for a whole application, from a proxy such as `traefik-k8s` or `haproxy`. This is version 2. */
export const ingress = defineInterface({
  name: 'ingress',
  requirer: {
    app: {
      model: field.json(schema.string()),
      name: field.json(schema.string()),
      port: field.json(portSchema),
      is_port_open: flag,
      scheme: field.json(schema.oneOf(['http', 'https', 'h2c'])),
      'strip-prefix': flag,
      'redirect-https': flag,
      healthcheck_params: field.json(
        openObject({
          path: schema.string(),
          scheme: optionalText,
          hostname: optionalText,
          port: schema.optional(schema.nullable(portSchema)),
          interval: optionalText,
          timeout: optionalText,
        }),
      ),
    },
    unit: { host: field.json(schema.string()), ip: field.json(schema.nullable(schema.string())) },
  },
  provider: { app: { ingress: field.json(openObject({ url: schema.string({ pattern: '^https?://\\S+$' }) })) } },
});

export interface IngressRequest {
  /** Where the workload listens. List it in the plan's `ports` too. */
  port: number;
  /** What the workload speaks. Default: `http`. */
  scheme?: 'http' | 'https' | 'h2c';
  /** Takes the application's path off each request. */
  stripPrefix?: boolean;
  redirectHttps?: boolean;
  /** Where the proxy asks whether a unit is healthy. */
  healthPath?: string;
}

/**
 * Asks for a URL. Call it in `observe`. `url` is undefined until the proxy has answered.
 * `plan` takes the request, so that the proxy hears of a new port only once the units have it.
 *
 * @example
 * observe: (context) => ({ ingress: requestIngress(context, 'ingress') }),
 * plan: ({ facts, agreed }) => combine(facts.ingress.plan({ port: agreed.port }), site(facts.ingress.url)),
 */
export function requestIngress<E extends string>(
  context: PartContext<E, RelationAs<typeof ingress, 'requirer'>>,
  endpoint: E,
): { url?: string; plan(request: IngressRequest): PartPlan } {
  const [relation] = context.relations[endpoint];
  if (!relation) return { plan: () => ({}) };
  const { ingressAddress: address } = context.binding(endpoint);
  const { data, problems } = relation.app;
  // A proxy in another cloud cannot resolve a machine's name, so the host is the address too.
  const unit = address ? { host: address, ip: isIP(address) ? address : undefined } : undefined;
  const waiting = problems.length > 0 ? [`waiting for a URL from ${relation.application}`] : [];

  function plan({ port, scheme, stripPrefix, redirectHttps, healthPath }: IngressRequest): PartPlan {
    const app = {
      model: context.model.name,
      name: context.unit.application,
      port,
      is_port_open: true,
      scheme,
      'strip-prefix': stripPrefix,
      'redirect-https': redirectHttps,
      healthcheck_params: healthPath ? { path: healthPath } : undefined,
    };
    return { publish: relation && [relation.publish({ app, unit })], blocked: problems, waiting };
  }
  return { url: data.ingress?.url, plan };
}
