import { schema, type Schema, type Shape, type TemplateOptions } from 'charmkit';
import type { Collection } from '../api.js';

export const NAMESPACE = 'kube-system';

const RBAC = 'rbac.authorization.k8s.io/v1';

export const CSI_DRIVERS = { apiVersion: 'storage.k8s.io/v1', kind: 'CSIDriver' };
export const STORAGE_CLASSES = { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass' };
export const API_SERVICES = { apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService' };

/** All that an add-on may consist of, and so all that pruning looks at, in the order in which they are applied. */
export const KINDS: readonly Collection[] = [
  { apiVersion: 'v1', kind: 'ServiceAccount', namespace: NAMESPACE },
  { apiVersion: RBAC, kind: 'ClusterRole' },
  { apiVersion: RBAC, kind: 'ClusterRoleBinding' },
  { apiVersion: RBAC, kind: 'RoleBinding', namespace: NAMESPACE },
  { apiVersion: 'v1', kind: 'ConfigMap', namespace: NAMESPACE },
  { apiVersion: 'v1', kind: 'Secret', namespace: NAMESPACE },
  { apiVersion: 'v1', kind: 'Service', namespace: NAMESPACE },
  CSI_DRIVERS,
  STORAGE_CLASSES,
  { apiVersion: 'apps/v1', kind: 'Deployment', namespace: NAMESPACE },
  { apiVersion: 'apps/v1', kind: 'DaemonSet', namespace: NAMESPACE },
  API_SERVICES,
];

const { array, integer, oneOf, optional, record, string } = schema;
const open = (shape: Shape): Schema => schema.object(shape, { additionalProperties: true });

const address = string({ pattern: '^(\\d{1,3}(\\.\\d{1,3}){3}|[0-9a-f]*:[0-9a-f:]+)$' });
const quantity = string({ pattern: '^\\d+(\\.\\d+)?(m|[kMGT]|[KMGT]i)?$' });
const name = string({ pattern: '^[a-z0-9]([a-z0-9.:-]*[a-z0-9])?$', maxLength: 253 });
const labels = record(string({ pattern: '^([A-Za-z0-9]([\\w.-]*[A-Za-z0-9])?)?$', maxLength: 63 }));
const port = integer({ minimum: 1, maximum: 65535 });

const container = open({
  name,
  image: string({ pattern: '^[\\w[][\\w.:/[\\]-]*:\\w[\\w.-]*$' }),
  args: optional(array(string())),
  ports: optional(array(open({ containerPort: port }))),
  resources: record(record(quantity)),
});

const object = open({
  kind: oneOf(KINDS.map(({ kind }) => kind)),
  metadata: open({ name, namespace: optional(oneOf([NAMESPACE])), labels: optional(labels) }),
  data: optional(record(string())),
  spec: optional(
    open({
      clusterIP: optional(address),
      ports: optional(array(open({ port }))),
      replicas: optional(integer({ minimum: 1 })),
      template: optional(
        open({
          metadata: open({ labels }),
          spec: open({ nodeSelector: optional(labels), containers: array(container, { minItems: 1 }) }),
        }),
      ),
    }),
  ),
});

/** How every add-on's template is read and checked, before the API server sees any of it. */
export const MANIFEST: TemplateOptions = { format: 'yaml', output: array(object, { minItems: 1 }) };
