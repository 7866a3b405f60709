import { combine, digest, keepTrying } from 'charmkit';
import { isMonitored, monitoringPart, type Monitored } from '../../shared/kube-node/monitoring.js';
import type { ApiFailure, KubernetesApi } from '../../shared/kubernetes/api.js';
import { MEMBER_CERTIFICATE } from '../../shared/kubernetes/components/etcd.js';
import { LOCAL_ETCD, memberName, peerUrl } from '../../shared/kubernetes/etcd.js';
import { SCRAPER_ACCESS, scraperIdentity } from '../../shared/kubernetes/monitoring/access.js';
import { ETCD_ALERTS } from '../../shared/kubernetes/monitoring/alerts.js';
import { gauge } from '../../shared/kubernetes/monitoring/gauges.js';
import { ETCD_TARGET, PLANE_TARGETS } from '../../shared/kubernetes/monitoring/jobs.js';
import { PATHS } from '../../shared/kubernetes/paths.js';
import { createToken, deleteToken, tokenFor } from '../../shared/kubernetes/tokens.js';
import { backupInterval } from './backup/settings.js';
import type { ControlPlane } from './declaration.js';
import { adminApi, type ClusterIdentity } from './identity.js';
import { ACCESS_READY, RECHECK_SECONDS } from './steps.js';
import type { ControlPlanePart, ControlPlaneStep, Input } from './types.js';

const RIGHTS_READY = 'scrape-rights';
const TOKEN_READY = 'scrape-token';

const CLIENT_CERTIFICATES = [PATHS.clientCertificate, PATHS.etcdClientCa, PATHS.etcdClientCertificate];

async function grantRights(api: KubernetesApi): Promise<ApiFailure | undefined> {
  for (const object of SCRAPER_ACCESS) {
    const applied = await api.apply(object);
    if (!applied.ok) return applied;
  }
  return undefined;
}

/** The leader also does this for the workers. The role is left afterwards: with no token, it gives nobody anything. */
function rightsSteps(input: Input, identity: ClusterIdentity): ControlPlaneStep[] {
  if (!isMonitored(input) && !input.facts.clients?.requests.some(({ metrics }) => metrics)) return [];
  const run: ControlPlaneStep['run'] = (context) =>
    keepTrying(context, 3, async () => {
      const failure = await grantRights(adminApi(context.machine, identity));
      return failure && `waiting to let the monitoring agents read metrics: ${failure.message}`;
    });
  const timing = { after: [ACCESS_READY], everySeconds: RECHECK_SECONDS, unshared: true };
  return [{ name: RIGHTS_READY, inputs: SCRAPER_ACCESS, ...timing, run }];
}

/** Stores this unit's token while an agent is related, and deletes it afterwards. */
function tokenSteps(input: Input, identity: ClusterIdentity): ControlPlaneStep[] {
  const isWanted = isMonitored(input);
  if (!isWanted && !input.state.hasScrapeToken) return [];
  const { tokenSeed } = identity;
  const run: ControlPlaneStep['run'] = (context) =>
    keepTrying(context, 3, async () => {
      const change = isWanted ? createToken : deleteToken;
      const failure = await change(adminApi(context.machine, identity), tokenSeed, scraperIdentity(input.unit.name));
      if (failure) return `waiting to update the monitoring agent's token: ${failure.message}`;
      context.setState({ hasScrapeToken: isWanted || undefined });
      return undefined;
    });
  const timing = { after: [ACCESS_READY], everySeconds: RECHECK_SECONDS, unshared: true };
  return [{ name: TOKEN_READY, inputs: [isWanted, digest(tokenSeed)], ...timing, run }];
}

function backupMetrics(input: Input): string {
  const interval = backupInterval(input);
  // The record outlasts a schedule that was switched off.
  const record = interval > 0 ? input.facts.backup.record : undefined;
  const seconds = (date: number): number => Math.floor(date / 1000);
  const successes = record?.lastSuccess === undefined ? [] : [{ value: seconds(record.lastSuccess) }];
  const due = record ? [{ value: seconds(record.lastSuccess ?? record.since) + interval }] : [];
  return [
    gauge('charmkit_backup_failed', "This unit's last backup failed.", [{ value: record?.failure !== undefined }]),
    gauge('charmkit_backup_success_timestamp_seconds', "When this unit's last good backup was made.", successes),
    gauge('charmkit_backup_due_timestamp_seconds', "When this unit's next backup is due.", due),
  ].join('');
}

/** A related etcd has a `cos-agent` endpoint, and backups, of its own. */
function builtInEtcd(input: Input, address: string): Partial<Monitored> {
  if (input.facts.providers.store) return {};
  return {
    targets: [...PLANE_TARGETS, ETCD_TARGET],
    alerts: [ETCD_ALERTS],
    certificates: [...CLIENT_CERTIFICATES, MEMBER_CERTIFICATE],
    metrics: backupMetrics(input),
    etcd: {
      name: memberName(input.unit.name),
      clientUrl: LOCAL_ETCD,
      peerUrl: peerUrl(address),
      caFile: PATHS.etcdClientCa,
      certFile: PATHS.etcdClientCertificate,
      keyFile: PATHS.etcdClientKey,
    },
  };
}

export function planeMonitoringPart(input: Input, address: string, identity: ClusterIdentity): ControlPlanePart {
  const steps = [...rightsSteps(input, identity), ...tokenSteps(input, identity)];
  if (!isMonitored(input)) return { steps };
  const monitored: Monitored = {
    cluster: input.facts.clusterName,
    token: tokenFor(identity.tokenSeed, scraperIdentity(input.unit.name)),
    after: [RIGHTS_READY, TOKEN_READY],
    targets: PLANE_TARGETS,
    certificates: CLIENT_CERTIFICATES,
    ...builtInEtcd(input, address),
  };
  return combine<ControlPlane>({ steps }, monitoringPart(input, monitored));
}
