import { randomBytes } from 'node:crypto';
import { posix } from 'node:path';
import { BRIDGE_ADDRESS, cniConfig, type PodNetwork, type Slot } from './network.js';
import type { MachineFile, MachineSpec } from './types.js';

export function checkSpec({ hostname, files = {}, binds = [] }: MachineSpec): void {
  if (!/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(hostname)) {
    throw new Error(
      `${JSON.stringify(hostname)} is not a host name; use up to 63 lower-case letters, digits and inner hyphens`,
    );
  }
  for (const path of [...Object.keys(files), ...binds.map(({ target }) => target)]) checkPath(path);
}

export function checkPath(path: string): void {
  if (!path.startsWith('/') || posix.normalize(path) !== path) {
    throw new Error(`${JSON.stringify(path)} is not a path in a machine; start it with / and leave out . and ..`);
  }
}

/** The files that differ between machines. The rest are under rootfs/. */
export function machineFiles(
  spec: MachineSpec,
  slot: Slot,
  storeUrl: string,
  bridgeFilter: boolean,
  podNetwork: PodNetwork = 'bridge',
): Record<string, MachineFile> {
  const lines = (...text: string[]): MachineFile => ({ content: text.map((line) => `${line}\n`).join('') });
  const cni = lines(JSON.stringify(cniConfig(slot.podRange, bridgeFilter), null, 2));
  return {
    '/etc/hostname': lines(spec.hostname),
    '/etc/machine-id': lines(randomBytes(16).toString('hex')),
    '/etc/hosts': lines('127.0.0.1 localhost', '::1 ip6-localhost', `${slot.address} ${spec.hostname}`),
    // No server answers at this address, so looking up an outside name fails at once. A loopback address would make
    // CoreDNS forward to itself.
    '/etc/resolv.conf': lines(`nameserver ${BRIDGE_ADDRESS}`, 'options timeout:1 attempts:1'),
    '/etc/ssl/certs/ca-certificates.crt': lines(...(spec.trustedCertificates ?? []).map((pem) => pem.trim())),
    ...(podNetwork === 'bridge' && { '/etc/cni/net.d/10-local.conflist': cni }),
    '/var/lib/snapd/store-url': lines(storeUrl),
    ...spec.files,
  };
}
