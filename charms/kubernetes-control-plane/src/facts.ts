import type { Context, Stop } from 'charmkit';
import { CURRENT_EDITION, FIRST_EDITION } from '../../shared/kube-node/editions.js';
import { DNS_SERVICE } from '../../shared/kubernetes/addons/dns.js';
import { readTokenEndpoint } from '../../shared/kubernetes/api-access.js';
import { readCertificates, type CertificateStore } from '../../shared/kubernetes/certificates.js';
import { observeAzure } from '../../shared/kube-node/azure.js';
import { observeHost } from '../../shared/kube-node/host.js';
import { observeRelated } from '../../shared/kube-node/related/facts.js';
import type { NodeFacts } from '../../shared/kube-node/settings.js';
import { observeOrigin, type Origin } from '../../shared/migration/legacy.js';
import { observeUpgrade } from '../../shared/kube-node/upgrade/settings.js';
import { observeBackup, type BackupFacts } from './backup/facts.js';
import { observeClients, type ClientFacts } from './clients/roster.js';
import type { ControlPlane } from './declaration.js';
import { isAiling } from './etcd/client.js';
import { ownMemberRecord, type OwnMember } from './etcd/own-member.js';
import { clusterNameOf, observeIdentity, adminApi, type ClusterIdentity } from './identity.js';
import { observeBalancers, type Balancer } from './related/load-balancers.js';
import { expectedEndpoints, observeProviders, withAuthority, type ProviderFacts } from './related/providers.js';
import { observeRotation, type RotationFacts } from './rotation/facts.js';
import { observeRanges, type RangeFacts } from './service-range/facts.js';

export interface Facts extends NodeFacts {
  now: number;
  origin: Origin;
  clusterName: string;
  /** Undefined until Juju has committed the leader's secret. */
  identity?: ClusterIdentity;
  certificates: CertificateStore;
  /** Undefined until this unit has joined the built-in etcd. */
  ownMember?: OwnMember;
  /** This unit's member has no quorum or does not answer. Only thorough hooks look. */
  etcdIsAiling: boolean;
  /** Set only on the leader: no other unit reads the workers' bags. */
  clients?: ClientFacts;
  dnsAddress?: string;
  /** As they are set. The settings say only what comes of them. */
  addonOptions: { metrics: boolean; disk: string };
  proxy: Context<ControlPlane>['proxy'];
  serviceRange: RangeFacts;
  rotation: RotationFacts;
  providers: ProviderFacts;
  balancers: Balancer[];
  backup: BackupFacts;
  /**
   * From `authn-webhook-endpoint`. It is a fact as well as a setting, since a take-over replaces the webhook before
   * there are any settings.
   */
  tokenEndpoint: string | undefined | Stop;
}

/**
 * Every release of this charm records `providers` when it founds a cluster. So `providers` without `founding` means the
 * first edition, and neither means a new cluster.
 */
function observeEdition({ appState }: Context<ControlPlane>, origin: Origin): number {
  if (origin.inherited) return FIRST_EDITION;
  return appState.founding?.edition ?? (appState.providers ? FIRST_EDITION : CURRENT_EDITION);
}

/** The address of a DNS Service that was there before this charm. Once the leader has recorded it, nobody asks. */
async function observeDnsAddress(
  { appState, config, machine }: Context<ControlPlane>,
  identity: ClusterIdentity | undefined,
): Promise<string | undefined> {
  if (!identity || appState.dnsAddress !== undefined || config['dns-provider'] === 'none') return undefined;
  const service = await adminApi(machine, identity).get<{ spec: { clusterIP?: string } }>(DNS_SERVICE);
  return service.ok ? service.value?.spec.clusterIP : undefined;
}

export async function observe(context: Context<ControlPlane>): Promise<Facts> {
  const { machine } = context;
  const origin = await observeOrigin(context, 'control-plane');
  const related = observeRelated(context, origin.inherited, expectedEndpoints(context));
  const providers = observeProviders(context, related);
  const owned = observeIdentity(context);
  const identity = withAuthority(owned, providers);
  const clusterName = owned?.clusterName ?? origin.legacy?.controlPlane?.clusterName ?? clusterNameOf(context);
  const azure = await observeAzure(context, 'control-plane', clusterName);
  const ownMember = ownMemberRecord.read(machine);
  return {
    now: machine.now(),
    host: observeHost(context, context.binding('kube-control')),
    azure,
    upgrade: observeUpgrade(context),
    origin,
    clusterEdition: observeEdition(context, origin),
    related,
    providers,
    balancers: observeBalancers(context),
    backup: observeBackup(context, clusterName),
    serviceRange: await observeRanges(context, identity, azure, related.cni.ranges),
    rotation: observeRotation(context),
    tokenEndpoint: readTokenEndpoint(context.config['authn-webhook-endpoint']),
    clusterName,
    identity,
    dnsAddress: await observeDnsAddress(context, identity),
    addonOptions: { metrics: context.config['enable-metrics'], disk: context.config['azure-disk'] },
    proxy: context.proxy,
    certificates: readCertificates(machine),
    ownMember,
    etcdIsAiling: context.thorough && ownMember?.voter === true && (await isAiling(machine)),
    clients: context.unit.leader ? observeClients(context) : undefined,
  };
}
