// Each tag here is in Charmed Kubernetes' published list of images, or in its own project's manifest.

export const DEFAULT_REGISTRY = 'ghcr.io/canonical/cdk';
/** The first release's default, and that of the Python charms before 1.36. */
export const RETIRED_REGISTRY = 'rocks.canonical.com:443/cdk';

const isCanonicals = (registry: string): boolean =>
  /^(ghcr\.io\/canonical|rocks\.canonical\.com(:443)?)\/cdk$/.test(registry);

/** The paths of the DNS providers' images in a registry, by container. */
export function dnsPaths(registry: string): Record<'coredns' | 'kubedns' | 'dnsmasq' | 'sidecar', string> {
  // Canonical's registry, and so its mirrors, have the tag that cdk-addons uses. Kubernetes' own spells tags with a `v`.
  const coreDns = registry.endsWith('registry.k8s.io') ? 'v1.12.1' : '1.9.4';
  const kubeDns = isCanonicals(registry) ? '1.26.4' : '1.26.7';
  return {
    coredns: `coredns/coredns:${coreDns}`,
    kubedns: `dns/k8s-dns-kube-dns:${kubeDns}`,
    dnsmasq: `dns/k8s-dns-dnsmasq-nanny:${kubeDns}`,
    sidecar: `dns/k8s-dns-sidecar:${kubeDns}`,
  };
}

/** No public registry of Kubernetes' images has flannel. Any other is a mirror, which keeps a path and drops its host. */
export function flannelImage(registry: string): string {
  const isPublic = isCanonicals(registry) || registry === 'registry.k8s.io';
  return `${isPublic ? 'ghcr.io' : registry}/flannel-io/flannel:v0.28.11`;
}

export function dnsImages(registry: string): Record<string, string> {
  const paths = Object.entries(dnsPaths(registry));
  return Object.fromEntries(paths.map(([container, path]) => [container, `${registry}/${path}`]));
}

/** The release of cloud-provider-azure that its Helm chart gives each minor version of Kubernetes. */
export const AZURE_PATCHES: Readonly<Record<number, number>> = { 30: 15, 31: 12, 32: 17, 33: 12, 34: 9, 35: 4, 36: 0 };

export function azureImage(program: string, minor: number): string {
  const folder = minor < 32 ? 'oss' : 'oss/v2';
  return `mcr.microsoft.com/${folder}/kubernetes/azure-${program}:v1.${minor}.${AZURE_PATCHES[minor] ?? 0}`;
}

/** metrics-server 0.8 supports Kubernetes from 1.31 on. */
export function metricsServerImage(registry: string, minor: number): string {
  return `${registry}/metrics-server/metrics-server:${minor < 31 ? 'v0.7.2' : 'v0.8.0'}`;
}

/** What differs between the releases of the Azure Disk driver, as its own manifests have it. */
export interface DiskRelease {
  images: Record<'driver' | 'provisioner' | 'attacher' | 'resizer' | 'probe' | 'registrar', string>;
  provisionerGates: string;
  resizerGates: string;
  hasAttributeClasses: boolean;
  probesRegistrar: boolean;
}

const csiImage = (name: string, folder = 'oss/v2'): string => `mcr.microsoft.com/${folder}/kubernetes-csi/${name}`;

const DISK_1_32: DiskRelease = {
  images: {
    driver: csiImage('azuredisk-csi:v1.32.11'),
    provisioner: csiImage('csi-provisioner:v5.2.0', 'oss'),
    attacher: csiImage('csi-attacher:v4.8.1'),
    resizer: csiImage('csi-resizer:v1.13.2'),
    probe: csiImage('livenessprobe:v2.15.0'),
    registrar: csiImage('csi-node-driver-registrar:v2.13.0'),
  },
  provisionerGates: '--feature-gates=Topology=true,HonorPVReclaimPolicy=true',
  resizerGates: '-feature-gates=RecoverVolumeExpansionFailure=true',
  hasAttributeClasses: false,
  probesRegistrar: false,
};

const DISK_1_34: DiskRelease = {
  images: {
    driver: csiImage('azuredisk-csi:v1.34.11'),
    provisioner: csiImage('csi-provisioner:v6.4.0'),
    attacher: csiImage('csi-attacher:v4.13.0'),
    resizer: csiImage('csi-resizer:v2.3.0'),
    probe: csiImage('livenessprobe:v2.20.0'),
    registrar: csiImage('csi-node-driver-registrar:v2.18.0'),
  },
  provisionerGates: '--feature-gates=Topology=true,VolumeAttributesClass=true',
  resizerGates: '-feature-gates=VolumeAttributesClass=true',
  hasAttributeClasses: true,
  probesRegistrar: true,
};

/**
 * The later releases' sidecars need the VolumeAttributesClass API, which came with Kubernetes 1.34.
 * https://github.com/kubernetes-csi/external-provisioner/pull/1429
 */
export const diskRelease = (minor: number): DiskRelease => (minor < 34 ? DISK_1_32 : DISK_1_34);
