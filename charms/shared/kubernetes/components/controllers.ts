import { flagValue } from '../flags/index.js';
import { answers, loadsCloudConfig } from '../health.js';
import { kubeconfigFile, type Access } from '../kubeconfig.js';
import { PATHS } from '../paths.js';
import { SERVING_FILES, SERVING_FLAGS } from './api-server.js';
import { configFile, snapDaemon, type ComponentPlan, type Launch } from './component.js';

/**
 * With these times the leader keeps its lease through a restart of its API server (about 5 s), and a stopped leader is
 * replaced within 13 s.
 */
const ELECTION = { leaseDuration: '12s', renewDeadline: '10s', retryPeriod: '1s' };
/** The scheduler releases its lease when it is stopped, so a long lease delays a new leader only after a crash. */
const SCHEDULER_ELECTION = { leaseDuration: '30s', renewDeadline: '25s', retryPeriod: '2s' };

export interface ControllerManager {
  access: Access;
  clusterName: string;
  serviceRanges: readonly string[];
  /** From the CNI, when it tells. */
  podRanges?: string;
  /** Gives each Node its share of `podRanges`, for a CNI that does not do so itself. */
  allocatesRanges?: boolean;
}

export function controllerManager(launch: Launch, manager: ControllerManager): ComponentPlan {
  const { access } = manager;
  const path = PATHS.controllerManagerKubeconfig;
  return snapDaemon('kube-controller-manager', launch, {
    flags: {
      kubeconfig: path,
      'authentication-kubeconfig': path,
      'authorization-kubeconfig': path,
      'root-ca-file': PATHS.ca,
      'service-account-private-key-file': PATHS.serviceAccountKey,
      'use-service-account-credentials': true,
      ...SERVING_FLAGS,
      'cluster-name': manager.clusterName,
      'service-cluster-ip-range': manager.serviceRanges.join(','),
      'cluster-cidr': manager.podRanges,
      'allocate-node-cidrs': manager.allocatesRanges || undefined,
      'min-resync-period': '3m',
      'terminated-pod-gc-threshold': 12500,
      'leader-elect-lease-duration': ELECTION.leaseDuration,
      'leader-elect-renew-deadline': ELECTION.renewDeadline,
      'leader-elect-retry-period': ELECTION.retryPeriod,
      profiling: false,
      v: 2,
    },
    files: [kubeconfigFile(path, access)],
    shared: [...SERVING_FILES, PATHS.serviceAccountKey],
    probes: (flags) => ({
      health: answers({ url: 'https://127.0.0.1:10257/healthz', tls: { ca: access.ca } }),
      verify: flagValue(flags, 'cloud-provider') === 'azure' ? loadsCloudConfig(flags) : undefined,
    }),
  });
}

export function scheduler(launch: Launch, access: Access): ComponentPlan {
  const path = PATHS.schedulerKubeconfig;
  const config = {
    apiVersion: 'kubescheduler.config.k8s.io/v1',
    kind: 'KubeSchedulerConfiguration',
    clientConnection: { kubeconfig: path },
    leaderElection: SCHEDULER_ELECTION,
    enableProfiling: false,
    enableContentionProfiling: false,
  };
  return snapDaemon('kube-scheduler', launch, {
    flags: {
      config: PATHS.schedulerConfig,
      'authentication-kubeconfig': path,
      'authorization-kubeconfig': path,
      ...SERVING_FLAGS,
      v: 2,
    },
    files: [kubeconfigFile(path, access), configFile(PATHS.schedulerConfig, config)],
    shared: SERVING_FILES,
    probes: () => ({ health: answers({ url: 'https://127.0.0.1:10259/healthz', tls: { ca: access.ca } }) }),
  });
}
