// What a rotation leaves for the operator to do.
import type { ActionResults, Context } from 'charmkit';
import { must } from '../../../shared/kubernetes/addons/cluster.js';
import { keyName } from '../../../shared/kubernetes/encryption.js';
import {
  accountTokens,
  copiesToken,
  fullName,
  holdsCa,
  podsHolding,
} from '../../../shared/kubernetes/rotation/pods.js';
import { NODES_GROUP } from '../../../shared/kubernetes/tokens.js';
import type { ControlPlane } from '../declaration.js';
import { adminApi, type ClusterIdentity } from '../identity.js';
import { listed } from '../listed.js';
import type { Credential } from './credentials.js';

/** The related applications that are given the CA and the administrator's token, and never say that they use them. */
function otherClients({ relations }: Context<ControlPlane>): string[] {
  return relations['kube-control'].flatMap(({ application, units }) =>
    units.some(({ data }) => data.auth_group !== undefined && data.auth_group !== NODES_GROUP) ? application : [],
  );
}

export async function consequencesOf(
  context: Context<ControlPlane>,
  identity: ClusterIdentity,
  what: readonly Credential[],
): Promise<ActionResults> {
  const api = adminApi(context.machine, identity);
  must(await api.call('GET', '/readyz'), "use this unit's API server");
  const has = (credential: Credential): boolean => what.includes(credential);
  const secrets = has('service-account-key') ? (await accountTokens(api)).map(fullName) : [];
  const holds = has('ca') ? holdsCa : has('service-account-key') && copiesToken;
  const key = identity.content['encryption-key'];
  const clients = has('ca') || has('tokens') ? otherClients(context) : [];
  const handOut = [
    has('ca') && "the CA in every kubeconfig, users' too; get-kubeconfig has both CAs until the old one is dropped",
    has('tokens') && "the administrator's kubeconfig, from get-kubeconfig; tokens from user-create stay as they are",
    has('service-account-key') && "service accounts' tokens that are used outside the cluster",
    secrets.length > 0 && `copies of the tokens in these Secrets:\n${listed(secrets)}`,
    has('etcd-ca') && "copies of etcd's CA or of its client certificate",
    clients.length > 0 && `nothing to ${clients.join(', ')}: the relation has the new one, but check that it is used`,
    "the cluster's identity: export it again, if you keep a copy",
  ];
  return {
    'hand-out': handOut.filter(Boolean).join('\n'),
    'pods-to-replace': holds ? listed(await podsHolding(api, holds)) : undefined,
    snapshots:
      has('encryption-key') && key
        ? `those from before can still be restored, since the Juju secret keeps ${keyName(key)}`
        : undefined,
  };
}
