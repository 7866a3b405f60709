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
