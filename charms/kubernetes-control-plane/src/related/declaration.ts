import { schema, type Declaration } from 'charmkit';
import { etcdInterface } from '../../../shared/interfaces/etcd.js';
import { loadBalancer } from '../../../shared/interfaces/loadbalancer.js';
import { providerOption, PROVIDERS } from '../../../shared/kube-node/related/declaration.js';

export const providersDeclaration = {
  config: {
    'ca-provider': providerOption("the cluster's CA", 'certificates'),
    'etcd-provider': providerOption('etcd', 'etcd'),
  },
  requires: {
    etcd: { interface: etcdInterface, limit: 1, optional: true },
    'loadbalancer-internal': { interface: loadBalancer, limit: 1, optional: true },
    'loadbalancer-external': { interface: loadBalancer, limit: 1, optional: true },
  },
  appState: {
    /** What the cluster was founded on. No unit starts before the leader has written it. */
    providers: schema.object({
      ca: schema.oneOf(PROVIDERS),
      etcd: schema.oneOf(PROVIDERS),
      /** The id of the related CA. */
      authority: schema.optional(schema.string()),
      /** The related etcd, as last seen. */
      store: schema.optional(schema.object({ relation: schema.string(), urls: schema.array(schema.string()) })),
    }),
  },
} satisfies Partial<Declaration>;
