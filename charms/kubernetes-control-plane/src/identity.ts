// The cluster's identity: its CAs, its keys and its name. The leader makes them, and `rotate` replaces them.
import { hash } from 'node:crypto';
import type { Context, MachineReader, SecretContent, Plan, Machine } from 'charmkit';
import { clockOf } from '../../shared/kubernetes/addons/clock.js';
import type { Cluster } from '../../shared/kubernetes/addons/cluster.js';
import { KubernetesApi } from '../../shared/kubernetes/api.js';
import type { EncryptionKey } from '../../shared/kubernetes/encryption.js';
import type { Access } from '../../shared/kubernetes/kubeconfig.js';
import { LOCAL_API } from '../../shared/kubernetes/paths.js';
import type { KeyPair } from '../../shared/kubernetes/pki.js';
import { ADMIN, tokenFor, type Identity } from '../../shared/kubernetes/tokens.js';
import type { ControlPlane } from './declaration.js';
import { afterRotation, firstCredentials, hasNext, SECOND_KEY } from './rotation/credentials.js';
import { rotationSettings, type RotationSettings } from './rotation/stages.js';

export const IDENTITY_LABEL = 'cluster-identity';

/** The credentials to use, and to accept, in one phase of a rotation or outside any. */
export interface ClusterIdentity {
  /** The whole Juju secret. */
  content: SecretContent;
  /** It signs; `caBundle` gives what to trust. With a related CA the key is empty, since that charm keeps it. */
  ca: KeyPair;
  /** A CA of its own, so that nothing the cluster's CA signs can reach etcd. */
  etcdCa: KeyPair;
  /** The old and the new certificate, while both are trusted. */
  bothCas?: string;
  bothEtcdCas?: string;
  /** PEM. The first key in it signs, and any verifies. */
  serviceAccountKey: string;
  podTokenEpoch?: string;
  /** The first writes, and any reads. */
  encryptionKeys: EncryptionKey[];
  /** Every token is derived from it. */
  tokenSeed: string;
  /** The seeds whose tokens are stored. */
  acceptedSeeds: string[];
  /** These three are the Python charm's, in a cluster that was taken over. */
  adminToken?: string;
  clusterName?: string;
  encryptionConfig?: string;
}

/** The name tags cloud resources. It is derived, so that it is known before any secret exists. */
export function clusterNameOf({ model, unit }: Pick<Context<ControlPlane>, 'model' | 'unit'>): string {
  return `kubernetes-${hash('sha256', `${model.uuid} ${unit.application}`).slice(0, 32)}`;
}

/** A unit that has missed the end of a rotation finds only the new credentials in the secret, and takes those. */
export function identityAt(content: SecretContent, settings: RotationSettings | undefined): ClusterIdentity {
  const rotation = settings && hasNext(content, settings) ? settings : undefined;
  const next = rotation ? afterRotation(content, rotation) : content;
  const used = rotation?.phase === 'trust' ? content : next;
  const accepted = rotation?.phase === 'drop' ? [next] : [content, next];
  const value = (key: string): string => used[key] ?? '';
  const values = (key: string, among = [used, ...accepted]): string[] => [
    ...new Set(among.map((each) => each[key] ?? '')),
  ];
  // The order stays the same through the switch, so that a program which only trusts is not restarted for it.
  const both = (key: string): string | undefined =>
    values(key).length > 1 ? values(key, accepted).join('') : undefined;
  return {
    content,
    ca: { certificate: value('ca-certificate'), key: value('ca-key') },
    etcdCa: { certificate: value('etcd-ca-certificate'), key: value('etcd-ca-key') },
    bothCas: both('ca-certificate'),
    bothEtcdCas: both('etcd-ca-certificate'),
    serviceAccountKey: values('service-account-key').join('\n'),
    podTokenEpoch: (rotation?.phase === 'switch' ? content : used)['pod-token-epoch'],
    encryptionKeys: [...values('encryption-key').map((key) => key || null), ...values(SECOND_KEY).filter(Boolean)],
    tokenSeed: value('token-seed'),
    acceptedSeeds: values('token-seed'),
    adminToken: used['admin-token'],
    clusterName: content['cluster-name'],
    encryptionConfig: content['encryption-config'],
  };
}

/** As the leader's stage has it, which every unit accepts. A plan takes the phase of its own settings instead. */
export function observeIdentity(context: Context<ControlPlane>): ClusterIdentity | undefined {
  const content = context.secrets.owned(IDENTITY_LABEL);
  if (!content) return undefined;
  const identity = identityAt(content, rotationSettings(context.appState.rotation));
  for (const seed of identity.acceptedSeeds) context.conceal(tokenFor(seed, ADMIN));
  return identity;
}

/** Makes the secret, unless it exists. `inherited` is what the cluster has had before. */
export function identityPart(now: number, inherited?: SecretContent, { encrypts = false } = {}): Plan<ControlPlane> {
  const content = async (): Promise<SecretContent> => ({ ...(await firstCredentials(now, encrypts)), ...inherited });
  return { secrets: [{ label: IDENTITY_LABEL, content }] };
}

export const revisedIdentityPart = (content: SecretContent): Plan<ControlPlane> => ({
  secrets: [{ label: IDENTITY_LABEL, content }],
});

export const caBundle = ({ bothCas, ca }: ClusterIdentity): string => bothCas ?? ca.certificate;
export const etcdCaBundle = ({ bothEtcdCas, etcdCa }: ClusterIdentity): string => bothEtcdCas ?? etcdCa.certificate;

/** How `who` reaches this unit's own API server. */
export function accessOf(identity: ClusterIdentity, who: Identity): Access {
  const token = (who === ADMIN && identity.adminToken) || tokenFor(identity.tokenSeed, who);
  return { server: LOCAL_API, ca: caBundle(identity), user: who.user, token };
}

export function adminApi(machine: MachineReader, identity: ClusterIdentity): KubernetesApi {
  return new KubernetesApi(machine, accessOf(identity, ADMIN));
}

export function adminCluster(machine: Machine, identity: ClusterIdentity): Cluster {
  return { api: adminApi(machine, identity), clock: clockOf(machine) };
}
