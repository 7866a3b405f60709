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
  },
  requires: {
    'dns-provider': { interface: kubeDns, limit: 1, optional: true },
    'external-cloud-provider': { interface: externalCloudProvider, limit: 1, optional: true },
  },
  appState: {
    /** The `external-cloud-provider` relation whose charm has taken the work of the cloud controllers over. */
    cloudHandedOverOn: schema.string(),
    /** Of the Service `kube-dns`. It outlasts `dns-provider=none`, since running pods still ask there. */
    dnsAddress: schema.string(),
    /** The domain that the built-in DNS was last given, and earlier ones that it still answers for. */
    dnsDomain: schema.string(),
    formerDnsDomains: schema.array(schema.object({ name: schema.string(), until: schema.number() })),
  },
};
