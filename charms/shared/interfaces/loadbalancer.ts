// The `loadbalancer` interface, with the control plane's two requests. It is all in application bags.
import { defineInterface, digest, field, schema, type Infer } from 'charmkit';

const text = schema.optional(schema.nullable(schema.string()));

/** The provider refuses a key that it does not know, and has a default for each that is left out. */
const request = schema.object({
  id: schema.string(),
  name: schema.string(),
  protocol: schema.string(),
  /** From the front port to the back port. */
  port_mapping: schema.record(schema.integer()),
  public: schema.boolean(),
  health_checks: schema.array(
    schema.object({
      protocol: schema.string(),
      port: schema.integer(),
      interval: schema.optional(schema.integer()),
      retries: schema.optional(schema.integer()),
    }),
  ),
  sent_hash: schema.string(),
});

const response = schema.object(
  {
    address: schema.optional(schema.nullable(schema.string({ pattern: '^[A-Za-z0-9:.-]{0,253}$' }))),
    error: text,
    error_message: text,
    error_fields: schema.optional(schema.record(schema.unknown())),
  },
  { additionalProperties: true },
);

export const LOAD_BALANCER_VERSION = '1';

export const loadBalancer = defineInterface({
  name: 'loadbalancer',
  provider: {
    app: {
      'response_api-server-internal': field.json(response),
      'response_api-server-external': field.json(response),
    },
  },
  requirer: {
    app: {
      version: field.text(),
      'request_api-server-internal': field.json(request),
      'request_api-server-external': field.json(request),
    },
  },
});

/** With no backends named, the provider takes the units' own addresses. `owner` makes the id unique in the cloud. */
export function tcpRequest(
  owner: string,
  name: string,
  ports: { front: number; back: number },
  isPublic: boolean,
): Infer<typeof request> {
  const body = {
    id: digest([owner, name]),
    name,
    protocol: 'tcp',
    port_mapping: { [ports.front]: ports.back },
    public: isPublic,
    // The API server answers 401 to a probe that has no token. The default timing would miss a stopped one for 90 s.
    health_checks: [{ protocol: 'tcp', port: ports.back, interval: 5, retries: 2 }],
  };
  return { ...body, sent_hash: digest(body) };
}
