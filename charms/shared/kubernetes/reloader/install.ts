// What the program needs in the cluster and on a machine.
import { randomBytes } from 'node:crypto';
import type { Probe } from 'charmkit';
import { refOf, type ApiFailure, type KubeObject, type KubernetesApi } from '../api.js';
import { helperDaemon, type ComponentPlan } from '../components/component.js';
import { LOCAL_API, PATHS } from '../paths.js';
import { createMissing, type Identity } from '../tokens.js';
import { CONTROL, CONTROL_VERSION, RELOADER, reloaderConfig, type Control } from './config.js';

const HEALTH = { host: '127.0.0.1', port: 10270 };
const RBAC = 'rbac.authorization.k8s.io';

/** By default V8 lets the garbage of large Secrets pile up to about twice the memory. */
export const RELOADER_NODE_FLAGS = ['--optimize-for-size'];

export const RELOADER_IDENTITY: Identity = { uid: RELOADER, user: `system:${RELOADER}` };

export const RELOADER_RIGHTS: readonly KubeObject[] = [
  {
    apiVersion: `${RBAC}/v1`,
    kind: 'ClusterRole',
    metadata: { name: RELOADER },
    rules: [
      { apiGroups: [''], resources: ['configmaps', 'secrets'], verbs: ['get', 'list', 'watch'] },
      {
        apiGroups: ['apps'],
        resources: ['daemonsets', 'deployments', 'statefulsets'],
        verbs: ['list', 'watch', 'patch'],
      },
      { apiGroups: [''], resources: ['events'], verbs: ['create'] },
    ],
  },
  {
    apiVersion: `${RBAC}/v1`,
    kind: 'ClusterRoleBinding',
    metadata: { name: RELOADER },
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: RELOADER },
    subjects: [{ apiGroup: RBAC, kind: 'User', name: RELOADER_IDENTITY.user }],
  },
];

const base64 = (text: string): string => Buffer.from(text).toString('base64');

/** The key is made once, by whoever comes first. */
export async function switchOn(api: KubernetesApi, mode: Control['mode']): Promise<ApiFailure | undefined> {
  for (const object of RELOADER_RIGHTS) {
    const applied = await api.apply(object);
    if (!applied.ok) return applied;
  }
  const { name, namespace, ...type } = CONTROL;
  const data = { version: base64(CONTROL_VERSION), mode: base64(mode), key: base64(randomBytes(32).toString('hex')) };
  const failure = await createMissing(api, { ...type, metadata: { name, namespace }, data });
  if (failure) return failure;
  const patched = await api.patch(CONTROL, { data: { mode: data.mode } });
  return patched.ok ? undefined : patched;
}

/** Deletes the key as well. The baselines stay, but none matches the next key, so switching on restarts no pod. */
export async function switchOff(api: KubernetesApi): Promise<ApiFailure | undefined> {
  for (const ref of [CONTROL, ...RELOADER_RIGHTS.map(refOf).toReversed()]) {
    const deleted = await api.delete(ref);
    if (!deleted.ok) return deleted;
  }
  return undefined;
}

const HEALTH_URL = `http://${HEALTH.host}:${HEALTH.port}/healthz`;

/** Any answer counts as healthy, since an unhealthy unit would halt every change to the cluster. */
const health: Probe = async (machine) => {
  const { status, body } = await machine.request({ url: HEALTH_URL });
  return status === 0 ? `port ${HEALTH.port} does not answer (${body})` : undefined;
};

/** What keeps it from following every workload. */
export const reloaderTrouble: Probe = async (machine) => {
  const { status, body } = await machine.request({ url: HEALTH_URL });
  return status === 200 ? undefined : `workloads are not being reloaded: ${body.slice(0, 300)}`;
};

export function reloaderDaemon(token: string, after: readonly string[]): ComponentPlan {
  return helperDaemon({
    name: RELOADER,
    description: 'Rolls workloads whose ConfigMaps or Secrets changed',
    program: 'reloader',
    nodeFlags: RELOADER_NODE_FLAGS,
    config: {
      path: '/root/cdk/reloader.json',
      content: reloaderConfig({ listen: HEALTH, server: LOCAL_API, caFile: PATHS.ca, token }),
    },
    after,
    health,
  });
}
