// The `tls-certificates` interface, as easyrsa speaks it. There is no signing request: the provider makes the key too.
// https://github.com/charmed-kubernetes/interface-tls-certificates/tree/236e089
import { defineInterface, field, schema, validator, type Relation } from 'charmkit';
import type { KeyPair } from '../kubernetes/pki.js';

const names = schema.array(schema.string());
const requests = schema.record(schema.object({ sans: schema.nullable(names) }, { additionalProperties: true }));
const checkAnswers = validator(
  schema.record(schema.object({ cert: schema.string(), key: schema.string() }, { additionalProperties: true })),
);

export const tlsCertificates = defineInterface({
  name: 'tls-certificates',
  provider: { unit: { ca: field.text(), chain: field.text() } },
  requirer: {
    unit: {
      unit_name: field.text(),
      /** These three are the first request for a server certificate. */
      common_name: field.text(),
      certificate_name: field.text(),
      sans: field.json(names),
      /** By common name. */
      client_cert_requests: field.json(requests),
    },
  },
});

export type CertificatesRelation = Relation<typeof tlsCertificates.requirer, typeof tlsCertificates.provider>;

export const wireName = (unit: string): string => unit.replace('/', '_');

export interface Answer {
  server?: KeyPair;
  /** By common name. */
  clients: Map<string, KeyPair>;
  problem?: string;
}

/** What one unit of the provider has issued to `unit`. These keys carry the unit's name, so no schema lists them. */
export function answerTo(unit: string, bag: Readonly<Record<string, string>>): Answer {
  const pair = (certificate: string, key: string): KeyPair => ({
    certificate: bag.chain ? `${certificate}\n${bag.chain}` : certificate,
    key,
  });
  const prefix = wireName(unit);
  const [certificate, key] = [bag[`${prefix}.server.cert`], bag[`${prefix}.server.key`]];
  const server = certificate && key ? pair(certificate, key) : undefined;
  const clientsKey = `${prefix}.processed_client_requests`;
  const unreadable = { server, clients: new Map<string, KeyPair>(), problem: `${clientsKey} cannot be read` };
  let issued: Record<string, { cert: string; key: string }>;
  try {
    issued = JSON.parse(bag[clientsKey] ?? '{}') as typeof issued;
  } catch {
    return unreadable;
  }
  if (checkAnswers(issued).length > 0) return unreadable;
  return { server, clients: new Map(Object.entries(issued).map(([name, each]) => [name, pair(each.cert, each.key)])) };
}
