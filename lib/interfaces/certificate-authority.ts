import type { Bag } from '../index.js';
import { joinParts, type PartContext, type PartPlan, type RelationAs } from './part.js';
import type { Authority } from './signing.js';
import type { tlsCertificates } from './tls-certificates.js';

type Client = RelationAs<typeof tlsCertificates, 'provider'>;
type Answers = Required<Bag<typeof tlsCertificates.provider, 'app'>>;

const NO_AUTHORITIES = { code: 999, name: 'OTHER', message: 'it signs no certificates for other authorities' };

/** What was issued is in the application's bag and nowhere else, so a new leader signs nothing again. */
async function answer(client: Client, authority: Authority, term: { now: number; days: number }): Promise<PartPlan> {
  const ca = authority.certificate;
  const standing = (client.ownApp.data.certificates ?? []).filter((each) => each.ca === ca);
  const issued = new Map(standing.map((each) => [each.certificate_signing_request, each]));
  const app: Answers = { certificates: [], request_errors: [] };
  const blocked: string[] = [];

  const ofApplication = { name: client.application, data: client.app.data, problems: client.app.problems };
  for (const { name, data, problems } of [ofApplication, ...client.units]) {
    blocked.push(...problems);
    for (const { certificate_signing_request: csr, ca: isForAuthority } of data.certificate_signing_requests ?? []) {
      const earlier = issued.get(csr);
      if (earlier) {
        app.certificates.push(earlier);
        continue;
      }
      const { readRequest, sign } = await import('./signing.js');
      const request = await readRequest(csr);
      // The Python library fails its hook on an error that quotes what it cannot parse, so that one is not sent back.
      if (!request) blocked.push(`a signing request from ${name} cannot be read`);
      else if (isForAuthority) app.request_errors.push({ csr, error: NO_AUTHORITIES });
      else {
        const certificate = await sign(request, authority, term);
        app.certificates.push({ certificate_signing_request: csr, certificate, ca, chain: [certificate, ca] });
      }
    }
  }
  return { publish: [client.publish({ app })], blocked };
}

/**
 * Makes the application a self-signed CA, which signs the names that related units and applications ask for.
 * Await it in `observe`, and put its `plan` in the charm's. The CA's key is in a Juju secret. Default `days`: 90.
 *
 * @example
 * observe: (context) => provideCertificates(context, 'certificates'),
 * plan: ({ facts }) => facts.plan,
 */
export async function provideCertificates<E extends string>(
  context: PartContext<E, Client>,
  endpoint: E,
  { days = 90, commonName = context.unit.application }: { days?: number; commonName?: string } = {},
): Promise<{ ca?: string; plan: PartPlan }> {
  const now = context.machine.now();
  const label = `${endpoint} authority`;
  const content = async (): Promise<Authority> => (await import('./signing.js')).newAuthority(commonName, now);
  const authority = context.secrets.owned(label) as Authority | undefined;
  const plans: PartPlan[] = [{ secrets: [{ label, content }] }];
  if (authority && context.unit.leader) {
    for (const client of context.relations[endpoint]) plans.push(await answer(client, authority, { now, days }));
  }
  return { ca: authority?.certificate, plan: joinParts(plans) };
}
