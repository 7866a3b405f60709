import { schema, type Declaration } from '../../../../lib/index.js';
import { etcdInterface } from '../../../../lib/interfaces/etcd.js';
import { loadBalancer } from '../../../../lib/interfaces/loadbalancer.js';
import { providerOption, PROVIDERS } from '../../../../lib/node/related/declaration.js';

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
