// What a monitoring agent may do: read metrics, and no object of the cluster.
import type { KubeObject } from '../api.js';
import { unitIdentity, type Identity } from '../tokens.js';

const SCRAPER = 'charmkit:metrics';
const RBAC = 'rbac.authorization.k8s.io';
const common = { apiVersion: `${RBAC}/v1`, metadata: { name: SCRAPER } };

export const SCRAPER_ACCESS: readonly KubeObject[] = [
  {
    ...common,
    kind: 'ClusterRole',
    rules: [
      { nonResourceURLs: ['/metrics'], verbs: ['get'] },
      // A kubelet asks for this on every path under /metrics.
      { apiGroups: [''], resources: ['nodes/metrics'], verbs: ['get'] },
    ],
  },
  {
    ...common,
    kind: 'ClusterRoleBinding',
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: SCRAPER },
    subjects: [{ apiGroup: RBAC, kind: 'Group', name: SCRAPER }],
  },
];

/** Each unit has a token of its own, which goes with the unit or its `cos-agent` relation. */
export const scraperIdentity = (unit: string): Identity => unitIdentity(unit, SCRAPER, SCRAPER);
