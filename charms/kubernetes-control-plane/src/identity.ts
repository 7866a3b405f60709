// The cluster's identity: its CAs, its keys and its name. The leader makes them once.
import { hash, randomBytes } from 'node:crypto';
import type { Context, MachineReader, SecretContent, Plan, Machine } from 'charmkit';
import { clockOf } from '../../shared/kubernetes/addons/clock.js';
import type { Cluster } from '../../shared/kubernetes/addons/cluster.js';
import { KubernetesApi } from '../../shared/kubernetes/api.js';
import type { Access } from '../../shared/kubernetes/kubeconfig.js';
import { LOCAL_API } from '../../shared/kubernetes/paths.js';
import { newAuthority, newServiceAccountKey, type KeyPair } from '../../shared/kubernetes/pki.js';
import { ADMIN, tokenFor, type Identity } from '../../shared/kubernetes/tokens.js';
import type { ControlPlane } from './declaration.js';

export const IDENTITY_LABEL = 'cluster-identity';

export interface ClusterIdentity {
  /** With a related CA the key is empty, since that charm keeps it. */
  ca: KeyPair;
  /** A CA of its own, so that nothing the cluster's CA signs can reach etcd. */
  etcdCa: KeyPair;
  serviceAccountKey: string;
  /** Every token is derived from it. */
  tokenSeed: string;
  /** These three are the Python charm's, in a cluster that was taken over. */
  adminToken?: string;
  clusterName?: string;
  encryptionConfig?: string;
}

/** The name tags cloud resources. It is derived, so that it is known before any secret exists. */
export function clusterNameOf({ model, unit }: Pick<Context<ControlPlane>, 'model' | 'unit'>): string {
  return `kubernetes-${hash('sha256', `${model.uuid} ${unit.application}`).slice(0, 32)}`;
}

export function observeIdentity(context: Context<ControlPlane>): ClusterIdentity | undefined {
  const content = context.secrets.owned(IDENTITY_LABEL);
  if (!content) return undefined;
  const value = (key: string): string => content[key] ?? '';
  const identity = {
    ca: { certificate: value('ca-certificate'), key: value('ca-key') },
    etcdCa: { certificate: value('etcd-ca-certificate'), key: value('etcd-ca-key') },
    serviceAccountKey: value('service-account-key'),
    tokenSeed: value('token-seed'),
    adminToken: content['admin-token'],
    clusterName: content['cluster-name'],
    encryptionConfig: content['encryption-config'],
  };
  context.conceal(tokenFor(identity.tokenSeed, ADMIN));
  return identity;
}

export function identityPart(now: number, inherited?: SecretContent): Plan<ControlPlane> {
  async function content(): Promise<SecretContent> {
    const ca = await newAuthority('kubernetes-ca', now);
    const etcdCa = await newAuthority('etcd-ca', now);
    return {
      'ca-certificate': ca.certificate,
      'ca-key': ca.key,
      'etcd-ca-certificate': etcdCa.certificate,
      'etcd-ca-key': etcdCa.key,
      'service-account-key': newServiceAccountKey(),
      'token-seed': randomBytes(32).toString('hex'),
      ...inherited,
    };
  }
  return { secrets: [{ label: IDENTITY_LABEL, content }] };
}

/** How `who` reaches this unit's own API server. */
export function accessOf({ ca, tokenSeed, adminToken }: ClusterIdentity, who: Identity): Access {
  const token = (who === ADMIN && adminToken) || tokenFor(tokenSeed, who);
  return { server: LOCAL_API, ca: ca.certificate, user: who.user, token };
}

export function adminApi(machine: MachineReader, identity: ClusterIdentity): KubernetesApi {
  return new KubernetesApi(machine, accessOf(identity, ADMIN));
}

export function adminCluster(machine: Machine, identity: ClusterIdentity): Cluster {
  return { api: adminApi(machine, identity), clock: clockOf(machine) };
}
