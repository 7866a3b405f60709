import { parseYaml, type MachineReader } from 'charmkit';
import type { Connection } from '../api.js';

interface Kubeconfig {
  clusters?: { cluster?: { server?: string; 'certificate-authority-data'?: string } }[];
  users?: { user?: { token?: string } }[];
}

/** The way to the API that a program on this machine is using now. It is there whatever the relations say. */
export function connectionFrom(machine: MachineReader, kubeconfigPath: string): Connection | undefined {
  const parsed = parseYaml(machine.readFile(kubeconfigPath) ?? '');
  const { clusters, users } = ((parsed.problem === undefined && parsed.value) || {}) as Kubeconfig;
  const { server, 'certificate-authority-data': ca } = clusters?.[0]?.cluster ?? {};
  const token = users?.[0]?.user?.token;
  return server && ca && token ? { server, ca: Buffer.from(ca, 'base64').toString(), token } : undefined;
}
