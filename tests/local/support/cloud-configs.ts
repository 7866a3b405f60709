/** Keys added to a good cloud config, and what Azure's cloud-controller-manager then does with it. */
export const CLOUD_CONFIGS: [extra: object, verdict: 'loaded' | 'refused'][] = [
  [{ noSuchKey: [1], loadBalancerName: 7, loadBalancerBackendPoolConfigurationType: 'NodeIP' }, 'loaded'],
  [{ disableOutboundSNAT: true, maximumLoadBalancerRuleCount: 100, cloudConfigType: 'file' }, 'loaded'],
  [{ maximumLoadBalancerRuleCount: 'many' }, 'refused'],
  [{ excludeMasterFromStandardLB: 'no' }, 'refused'],
  [{ tags: { team: 'a' } }, 'refused'],
  [{ loadBalancerBackendPoolConfigurationType: 'nic' }, 'refused'],
  [{ clusterServiceLoadBalancerHealthProbeMode: 'own' }, 'refused'],
  [{ cloudConfigType: 'both' }, 'refused'],
  [{ disableAvailabilitySetNodes: true }, 'refused'],
  [{ disableOutboundSNAT: true, loadBalancerSku: 'basic' }, 'refused'],
];
