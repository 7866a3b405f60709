// Other projects' own manifests, from their Go modules.
import { execa } from 'execa';
import { readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import type { KubeObject } from '../../charms/shared/kubernetes/api.js';

/** It holds the manifests of every earlier release too. */
export const DISK_DRIVER = 'sigs.k8s.io/azuredisk-csi-driver@v1.34.11';

export async function moduleFolder(module: string): Promise<string> {
  const { stdout } = await execa('go', ['mod', 'download', '-json', module], { cwd: tmpdir() });
  return JSON.parse(stdout).Dir;
}

export function objectsIn(folder: string, files: string[]): KubeObject[] {
  const documents = files.flatMap((file) => [...parseAllDocuments(readFileSync(join(folder, file), 'utf8'))]);
  return documents.flatMap((document) => document.toJS() ?? []);
}

/** What the driver's `install-driver.sh` applies for Linux, without the snapshot controller. */
export async function upstreamDiskDriver(version: string): Promise<KubeObject[]> {
  const parts = ['rbac-csi-azuredisk-controller', 'rbac-csi-azuredisk-node', 'csi-azuredisk-driver'];
  const files = [...parts, 'csi-azuredisk-controller', 'csi-azuredisk-node'].map((part) => `${part}.yaml`);
  return objectsIn(join(await moduleFolder(DISK_DRIVER), 'deploy', version), files);
}
