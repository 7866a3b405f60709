// The providing side of the `loadbalancer` interface. A consumer names its requests, so their keys cannot be declared.
import { defineInterface, field, schema, type Infer, type Publication, type Relation } from 'charmkit';
import { parseObject, textOf } from '../azure/json.js';
import { LOAD_BALANCER_VERSION } from './loadbalancer.js';

const MAX_REQUEST_LENGTH = 64 * 1024;
const REQUEST_PREFIX = 'request_';
const RESPONSE_PREFIX = 'response_';

const text = schema.optional(schema.nullable(schema.string()));
const flag = schema.optional(schema.boolean());
const protocol = schema.oneOf(['tcp', 'udp', 'http', 'https']);

const healthCheck = schema.object({
  protocol,
  port: schema.integer(),
  path: text,
  interval: schema.optional(schema.integer()),
  retries: schema.optional(schema.integer()),
});

/** Version 1 of the Python library's schema, which also refuses a key that it does not know. */
const request = schema.object({
  id: schema.string(),
  name: schema.string(),
  protocol,
  /** From the front port to the back port. */
  port_mapping: schema.record(schema.integer()),
  /** None means the units' own addresses. */
  backends: schema.optional(schema.array(schema.string())),
  /** In order of preference. */
  algorithm: schema.optional(schema.array(schema.string())),
  sticky: flag,
  health_checks: schema.optional(schema.array(healthCheck)),
  public: flag,
  tls_termination: flag,
  tls_cert: text,
  tls_key: text,
  ingress_address: text,
  sent_hash: text,
});
const requestField = field.json(request);

export type BalancerRequest = Infer<typeof request>;
export type HealthCheck = Infer<typeof healthCheck>;

export const loadBalancerProvider = defineInterface({
  name: 'loadbalancer',
  provider: { app: { version: field.text() } },
  requirer: {},
});

type ProviderRelation = Relation<typeof loadBalancerProvider.provider, typeof loadBalancerProvider.requirer>;

/** `hash` is the request's `sent_hash`. The consumer ignores a response that does not echo it. */
export type ReceivedRequest = { name: string; hash: string } & ({ request: BalancerRequest } | { problem: string });

export interface BalancerResponse {
  hash: string;
  address?: string;
  error?: {
    kind: 'unsupported' | 'provider_error';
    message: string;
    /** The Python library refuses a key here that a request does not have. */
    fields?: Partial<Record<keyof BalancerRequest, string>>;
  };
}

function receive(name: string, raw: string): ReceivedRequest {
  if (raw.length > MAX_REQUEST_LENGTH) return { name, hash: '', problem: 'it is longer than 64 KiB' };
  const hash = textOf(parseObject(raw)?.sent_hash);
  const { value, problem } = requestField.read(raw);
  return problem ? { name, hash, problem: `it ${problem}` } : { name, hash, request: value as BalancerRequest };
}

export function readRequests({ app }: ProviderRelation): ReceivedRequest[] {
  const keys = Object.keys(app.raw).filter((key) => key.startsWith(REQUEST_PREFIX));
  return keys.sort().map((key) => receive(key.slice(REQUEST_PREFIX.length), app.raw[key] ?? ''));
}

export const responseKey = (name: string): string => RESPONSE_PREFIX + name;

/** The responses in a provider's application bag, by key. */
export function responsesIn(bag: Readonly<Record<string, string>>): Record<string, string> {
  return Object.fromEntries(Object.entries(bag).filter(([key]) => key.startsWith(RESPONSE_PREFIX)));
}

export function encodeResponse({ hash, address, error }: BalancerResponse): string {
  return JSON.stringify({
    address: address ?? null,
    error: error?.kind ?? null,
    error_fields: error?.fields ?? {},
    error_message: error?.message ?? null,
    received_hash: hash || null,
  });
}

/** The address in a response that met the request with this hash. */
export function addressGiven(response: string | undefined, hash: string): string | undefined {
  const { address, error, received_hash: received } = parseObject(response ?? '') ?? {};
  return !error && textOf(received) === hash ? textOf(address) || undefined : undefined;
}

/** `responses` are by key; an empty one is withdrawn. A Python consumer asks for nothing until it sees the version. */
export function publishResponses(relation: ProviderRelation, responses: Readonly<Record<string, string>>): Publication {
  const publication = relation.publish({ app: { version: LOAD_BALANCER_VERSION } });
  return { ...publication, app: { ...responses, ...publication.app } };
}
