import { blocked, isStop, refuse, type Stop } from 'charmkit';
import type { KubernetesApi } from '../../../shared/kubernetes/api.js';
import { asAdmin, failed, type ActionContext, type Outcome } from './admin.js';

const NAMESPACES = { apiVersion: 'v1', kind: 'Namespace' };
const RESERVED = ['default', 'kube-system', 'kube-public', 'kube-node-lease'];

function nameOf(given: string): string | Stop {
  const name = given.trim().toLowerCase();
  if (/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(name)) return name;
  const rule = 'a namespace is up to 63 letters, digits and hyphens, with no hyphen at either end';
  return refuse({ option: 'name', value: given, rule, remedy: 'give one such as team-a' });
}

async function report(api: KubernetesApi, msg?: string): Outcome {
  const listed = await api.list(NAMESPACES);
  if (!listed.ok) return msg ? { msg } : failed('list the namespaces', listed);
  const staying = listed.value.filter(({ metadata }) => !metadata.deletionTimestamp);
  return { msg, namespaces: staying.map(({ metadata }) => metadata.name).join(', ') };
}

export const namespaceActions = {
  'namespace-list': (context: ActionContext): Outcome => asAdmin(context, (api) => report(api)),

  'namespace-create': (context: ActionContext, params: { name: string }): Outcome =>
    asAdmin(context, async (api) => {
      const name = nameOf(params.name);
      if (isStop(name)) return name;
      const created = await api.create({ ...NAMESPACES, metadata: { name } });
      return created.ok ? report(api, `Namespace "${name}" created.`) : failed(`create namespace "${name}"`, created);
    }),

  'namespace-delete': (context: ActionContext, params: { name: string }): Outcome =>
    asAdmin(context, async (api) => {
      const name = nameOf(params.name);
      if (isStop(name)) return name;
      if (RESERVED.includes(name)) return blocked(`namespace "${name}" belongs to the cluster itself; name another`);
      const found = await api.get({ ...NAMESPACES, name });
      if (found.ok && !found.value) return blocked(`namespace "${name}" does not exist; see the namespace-list action`);
      const deleted = found.ok ? await api.delete({ ...NAMESPACES, name }) : found;
      return deleted.ok ? report(api, `Namespace "${name}" deleted.`) : failed(`delete namespace "${name}"`, deleted);
    }),
};
