import { option, schema } from 'charmkit';
import { externalCloudProvider, kubeDns } from '../../../shared/interfaces/kubernetes-addons.js';

export const addonsDeclaration = {
  config: {
    'dns-provider': option.choice({
      description:
        'Cluster DNS: core-dns, kube-dns or none; auto means core-dns. On a change, the old provider serves until ' +
        'the new one is ready, at the same address.',
      choices: ['auto', 'core-dns', 'kube-dns', 'none'],
      default: 'auto',
    }),
    dns_domain: option.string({
      description: 'The domain of Services and pods. A change restarts the API servers and the kubelets, in turn.',
      default: 'cluster.local',
    }),
    'enable-metrics': option.boolean({
      description:
        'Runs metrics-server, for kubectl top and autoscalers. A cluster from an earlier release gets it only once ' +
        'this has been set to false, and then to true. One that someone else installed is left alone.',
      default: true,
    }),
    'azure-disk': option.choice({
      description:
        'Runs the Azure Disk CSI driver with a default StorageClass, while Azure is related: true, false, or auto ' +
        '(true, except in a cluster from an earlier release). See docs/how-to/use-azure-disks.md.',
      choices: ['auto', 'true', 'false'],
      default: 'auto',
    }),
  },
  requires: {
    'dns-provider': { interface: kubeDns, limit: 1, optional: true },
    'external-cloud-provider': { interface: externalCloudProvider, limit: 1, optional: true },
  },
  state: {
    /** On the leader: the optional add-ons that it has found to have another owner. */
    takenAddons: schema.array(schema.string()),
  },
  appState: {
    /** `enable-metrics` has been false under this release, so `true` is now the operator's own choice. */
    metricsSwitchedOff: schema.boolean(),
    /** The `external-cloud-provider` relation whose charm has taken the work of the cloud controllers over. */
    cloudHandedOverOn: schema.string(),
    /** Of the Service `kube-dns`. It outlasts `dns-provider=none`, since running pods still ask there. */
    dnsAddress: schema.string(),
    /** The domain that the built-in DNS was last given, and earlier ones that it still answers for. */
    dnsDomain: schema.string(),
    formerDnsDomains: schema.array(schema.object({ name: schema.string(), until: schema.number() })),
  },
};
