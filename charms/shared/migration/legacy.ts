// What a Python charm left on this machine. It is read once and kept, since the files change when they are adopted.
import type { Context, MachineReader } from 'charmkit';
import { PATHS } from '../kubernetes/paths.js';
import { machineRecord } from '../kubernetes/records.js';
import { minorOf } from '../kubernetes/version.js';
import type { takeOverDeclaration } from './declaration.js';
import { flagIn, kubeconfigIn } from './effective.js';

export const ENCRYPTION_CONFIG = '/var/snap/kube-apiserver/common/encryption/encryption_config.yaml';

export interface LegacyControlPlane {
  adminToken: string;
  /** Where the running API server expects the token webhook. */
  webhookHost: string;
  serviceAccountKey: string;
  clusterName: string;
  encryptionConfig?: string;
}

export interface Legacy {
  ca: string;
  channel: string;
  minor?: number;
  controlPlane?: LegacyControlPlane;
  /**
   * What a healthy unit would have and this one lacks. The record is not written until this is empty, so the operator
   * can still restore it.
   */
  missing: string[];
}

export const legacyRecord = machineRecord<Legacy>('python-charm');

async function readLegacy(machine: MachineReader, isControlPlane: boolean): Promise<Legacy> {
  const missing: string[] = [];
  const need = (what: string, value: string | undefined): string => {
    if (!value) missing.push(what);
    return value ?? '';
  };
  const file = (path: string): string => need(path, machine.readFile(path));
  const snap = await machine.snap('kubelet');
  const node = {
    ca: file(PATHS.ca),
    channel: need('the kubelet snap', snap?.channel),
    minor: minorOf(snap?.version ?? ''),
  };
  if (!isControlPlane) return { ...node, missing };

  const [api, manager] = await Promise.all(
    ['kube-apiserver', 'kube-controller-manager'].map((name) => machine.snapOption(name, 'args')),
  );
  const webhook = kubeconfigIn(machine.readFile(PATHS.webhookKubeconfig)).server ?? '';
  const { token } = kubeconfigIn(machine.readFile(PATHS.adminKubeconfig));
  const encrypts = flagIn(api, 'encryption-provider-config') === ENCRYPTION_CONFIG;
  const controlPlane = {
    adminToken: need(`the token in ${PATHS.adminKubeconfig}`, token),
    webhookHost: /^https:\/\/\[?([^/\]]+)\]?:5000\b/.exec(webhook)?.[1] ?? '127.0.0.1',
    serviceAccountKey: file(PATHS.serviceAccountKey),
    clusterName: need("kube-controller-manager's --cluster-name", flagIn(manager, 'cluster-name')),
    encryptionConfig: encrypts ? file(ENCRYPTION_CONFIG) : undefined,
  };
  return { ...node, controlPlane, missing };
}

export interface Origin {
  /** Only on a machine that a Python charm set up. */
  legacy?: Legacy;
  /** The application was taken over. This is also true on a unit that was added to it later. */
  inherited: boolean;
}

export async function observeOrigin(
  context: Context<Pick<typeof takeOverDeclaration, 'appState'>>,
  role: 'control-plane' | 'worker',
): Promise<Origin> {
  const { machine } = context;
  // The Python charms write YAML, and these charms JSON.
  const isForeign = (): boolean => /^[^{]/.test(machine.readFile(PATHS.kubeletKubeconfig) ?? '');
  const legacy =
    legacyRecord.read(machine) ?? (isForeign() ? await readLegacy(machine, role === 'control-plane') : undefined);
  if (legacy?.controlPlane) context.conceal(legacy.controlPlane.adminToken);
  return { legacy, inherited: legacy !== undefined || context.appState.adoption !== undefined };
}
