import type { Context, Relations } from 'charmkit';
import type { ApiServer } from '../../../shared/kubernetes/components/api-server.js';
import { PATHS } from '../../../shared/kubernetes/paths.js';
import { isIssuedBy, readPair } from '../../../shared/kubernetes/trust.js';
import { notRelated, unusable } from '../../../shared/kube-node/related/messages.js';
import type { ControlPlane } from '../declaration.js';

type EtcdRelation = Relations<ControlPlane>['etcd'][number];
type Access = ApiServer['etcd'];

export interface RelatedEtcdFacts {
  /** Undefined until the etcd that holds the cluster's data has sent its address and a client certificate. */
  access?: Access;
  /** For the leader to remember. */
  seen?: { relation: string; urls: string[] };
  blocked?: string;
}

function offersOf({ units }: EtcdRelation): Access[] {
  return units.flatMap(({ data: { connection_string: urls, client_ca: ca, client_cert, client_key } }) =>
    urls && ca && client_cert && client_key ? { urls, ca, client: { certificate: client_cert, key: client_key } } : [],
  );
}

/** Falls back to the certificates on the machine whenever the relation offers nothing usable. */
export function observeRelatedEtcd(
  context: Context<ControlPlane>,
  relation: EtcdRelation | undefined,
): RelatedEtcdFacts {
  const { machine, unit } = context;
  const known = context.appState.providers?.store;
  const ca = machine.readFile(PATHS.etcdClientCa);
  const client = readPair(machine, PATHS.etcdClientCertificate, PATHS.etcdClientKey);
  const kept = { seen: known, access: known && ca && client ? { urls: known.urls, ca, client } : undefined };
  if (!relation) return { ...kept, blocked: notRelated('etcd', unit.application, 'etcd', 'etcd') };

  const offers = offersOf(relation);
  const valid = offers.filter((offer) => isIssuedBy(offer.ca, offer.client));
  // Each etcd unit may have its own client certificate, and changing to another would restart the API server.
  const access = valid.find((offer) => offer.client.certificate === client?.certificate) ?? valid[0];
  if (!access) {
    const mismatch = offers.length > 0 && 'client_cert does not fit client_key or client_ca';
    const problem = relation.units.flatMap(({ problems }) => problems)[0] ?? mismatch;
    return { ...kept, blocked: problem ? unusable(relation.application, problem) : undefined };
  }
  // Members are replaced one by one, within one relation. A new relation with only new members is another cluster.
  if (known && known.relation !== relation.id && !access.urls.some((url) => known.urls.includes(url))) {
    const data = `this cluster's data is in the one at ${known.urls[0]}`;
    return { ...kept, blocked: `${relation.application} is another etcd, and ${data}; relate that one again` };
  }
  return { access, seen: { relation: relation.id, urls: [...access.urls] } };
}
