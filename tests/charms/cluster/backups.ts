import { expect } from '@jest/globals';
import { CONTROL_PLANE, type Cluster } from './support.js';

export const LEADER = `${CONTROL_PLANE}/leader`;
export const BACKUPS = '/var/backups/charmkit';
export const PASSPHRASE = 'correct horse battery staplé';

export const note = ({ kubernetes }: Cluster, name: string) =>
  kubernetes.store.put({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: 'notes' } });

export const notes = ({ kubernetes }: Cluster) =>
  kubernetes.store.list('configmaps', 'notes').map(({ metadata }) => metadata.name);

/** Runs an action that must succeed, and gives its results. */
export async function succeed({ model }: Cluster, unit: string, action: string, params = {}) {
  const { status, message, results } = await model.run(unit, action, params);
  expect([status, message]).toEqual(['completed', '']);
  return results as Record<string, string>;
}

/** Runs an action that must fail, and gives its reason. */
export async function refusal({ model }: Cluster, unit: string, action: string, params = {}) {
  const { status, message } = await model.run(unit, action, params);
  expect(status).toBe('failed');
  return message;
}

export function giveSecret({ model }: Cluster, option: string, content: Record<string, string>): void {
  const uri = model.addSecret(option, content);
  model.grantSecret(option, CONTROL_PLANE);
  model.config(CONTROL_PLANE, { [option]: uri });
}
