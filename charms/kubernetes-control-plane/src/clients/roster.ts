// Who has been given credentials over `kube-control`. The leader keeps the list on its disk, so that a hook for one
// of a thousand workers reads no secret and signs nothing. A new leader rebuilds it from the relations and the secrets.
import { hash } from 'node:crypto';
import { digest, isStop, type Context } from 'charmkit';
import { SECRET_SCHEMA } from '../../../shared/interfaces/kube-control.js';
import { readTaints, type Marks } from '../../../shared/kubernetes/node-marks.js';
import { isDue, type Lifetime } from '../../../shared/kubernetes/pki.js';
import { machineRecord } from '../../../shared/kubernetes/records.js';
import { nodeOfUser } from '../../../shared/kubernetes/tokens.js';
import type { ControlPlane } from '../declaration.js';
import type { ClusterIdentity } from '../identity.js';

export interface ClientRequest {
  relation: string;
  unit: string;
  user: string;
  group: string;
  /** It takes its tokens through a Juju secret. */
  viaSecret: boolean;
  /** From our own workers, which get a serving certificate and no administrator's token. */
  node?: { address: string; publicKey: string };
  /** A CNI charm on the worker needs a token. */
  cni?: boolean;
  /** Likewise for a monitoring agent. */
  metrics?: boolean;
}

export interface Client extends ClientRequest {
  token: string;
  serving?: { request: string; certificate: string } & Lifetime;
}

export interface Roster {
  /** The hash of the requests that the roster was made from. It is empty while certificates are still being issued. */
  answers: string;
  /** Stands for the CA and the seed that the certificates and tokens came from. Absent from earlier releases' rosters. */
  issuer?: string;
  clients: Client[];
  /** Units that have a secret, and that this leader has not heard from. The secret stays as it is. */
  unheard: { relation: string; unit: string }[];
  refusals: string[];
}

export const rosterRecord = machineRecord<Roster>('clients');
export const issuerOf = ({ ca, tokenSeed }: ClusterIdentity): string => digest([ca.certificate, tokenSeed]);
export const secretLabel = (unit: string): string => `${unit.replace('/', '-')}-creds`;

export interface ClientFacts {
  requests: ClientRequest[];
  requestsHash: string;
  /** From the workers whose Nodes have registered. */
  labels: (Marks & { unit: string; node: string })[];
  roster?: Roster;
  renewalDue: boolean;
}

export function observeClients({ relations, machine }: Context<ControlPlane>): ClientFacts {
  const requests: ClientRequest[] = [];
  const labels: ClientFacts['labels'] = [];
  for (const { id, units } of relations['kube-control']) {
    for (const { name, data } of units) {
      const { kubelet_user: user, auth_group: group, node } = data;
      if (user === undefined || group === undefined) continue;
      const viaSecret = node !== undefined || (data.schema_vers?.includes(SECRET_SCHEMA) ?? false);
      const serving = node && { address: node.address, publicKey: node.publicKey };
      const { cni, metrics } = node ?? {};
      requests.push({ relation: id, unit: name, user, group, viaSecret, node: serving, cni, metrics });
      if (!node?.labels) continue;
      // The worker has checked its taints already, so a list that is refused here did not come from the charm.
      const taints = readTaints(node.taints?.join(' ') ?? '');
      const marks = {
        labels: node.labels,
        extraLabels: node.extraLabels,
        workerTaints: isStop(taints) ? undefined : taints,
      };
      labels.push({ unit: name, node: nodeOfUser(user) ?? '', ...marks });
    }
  }
  const roster = rosterRecord.read(machine);
  const now = machine.now();
  return {
    requests,
    requestsHash: hash('sha256', JSON.stringify([relations['kube-control'].map(({ id }) => id), requests])),
    labels,
    roster,
    renewalDue: roster?.clients.some(({ serving }) => serving !== undefined && isDue(serving, now)) ?? false,
  };
}
