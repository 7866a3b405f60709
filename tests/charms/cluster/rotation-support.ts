import { expect } from '@jest/globals';
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { Cluster, CONTROL_PLANE, daemon } from './support.js';

export const LEADER = `${CONTROL_PLANE}/leader`;

export interface Login {
  ca: string;
  token: string;
}

export function loginIn(kubeconfig: string): Login {
  const { clusters, users } = JSON.parse(kubeconfig);
  const ca = Buffer.from(clusters[0].cluster['certificate-authority-data'], 'base64').toString();
  return { ca, token: users[0].user.token };
}

export async function adminLogin({ model }: Cluster): Promise<Login> {
  return loginIn(String((await model.run(LEADER, 'get-kubeconfig')).results.kubeconfig));
}

/** What each API server answers. 0 is a failed connection. */
export function answers(cluster: Cluster, { ca, token }: Login): number[] {
  const request = { url: 'https://127.0.0.1:6443/readyz', headers: { authorization: `Bearer ${token}` }, tls: { ca } };
  return cluster
    .nodes(CONTROL_PLANE)
    .map((unit) => cluster.kubernetes.request(cluster.host(cluster.model.machine(unit)), request).status);
}

/** A file as each unit's running program read it. */
export const readBy = (cluster: Cluster, component: string, path: string, units = cluster.nodes(CONTROL_PLANE)) =>
  units.map((unit) => cluster.model.machine(unit).process(daemon(component)).readFile(path));

export const kubeletLogins = (cluster: Cluster): Login[] =>
  readBy(cluster, 'kubelet', PATHS.kubeletKubeconfig, cluster.nodes()).map(loginIn);

export async function begin(cluster: Cluster, params: object) {
  cluster.mark();
  const outcome = await cluster.model.run(LEADER, 'rotate', { confirm: true, ...params });
  expect(outcome).toMatchObject({ status: 'completed' });
  return outcome.results;
}

/** Runs hooks, and lets time pass when there are none, until the leader's status matches. */
export async function until({ model }: Cluster, status: RegExp, afterHook = () => {}): Promise<void> {
  for (let hooks = 0; hooks < 4000 && !status.test(model.status(LEADER)); hooks++) {
    if (!(await model.step())) model.advance(30);
    afterHook();
  }
  expect(model.status(LEADER)).toMatch(status);
}

export async function finish(cluster: Cluster, afterHook?: () => void): Promise<void> {
  await until(cluster, /update the Juju secret/, afterHook);
  await cluster.model.settle();
  expect(cluster.nodes().filter((unit) => !cluster.model.status(unit).startsWith('active'))).toEqual([]);
  expect(cluster.model.status(LEADER)).not.toMatch(/rotat|crypt/);
}

export async function refusal({ model }: Cluster, params: object, unit = LEADER): Promise<string> {
  const { status, message } = await model.run(unit, 'rotate', params);
  expect(status).toBe('failed');
  return message;
}

/** A pod that is given the CA and a token, as nearly every pod is. */
export const clientPod = (name: string, ...volumes: object[]) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name, namespace: 'default' },
  spec: { volumes: [{ projected: { sources: [{ configMap: { name: 'kube-root-ca.crt' } }] } }, ...volumes] },
  status: { phase: 'Running' },
});
