export const KUBE_DNS_IMAGES = {
  kubedns: 'dns/k8s-dns-kube-dns:1.26.7',
  dnsmasq: 'dns/k8s-dns-dnsmasq-nanny:1.26.7',
  sidecar: 'dns/k8s-dns-sidecar:1.26.7',
};

/** Canonical's registry, and so its mirrors, have the tag that cdk-addons uses. Kubernetes' own spells tags with a `v`. */
export const CORE_DNS_IMAGES = { canonical: 'coredns/coredns:1.9.4', kubernetes: 'coredns/coredns:v1.12.1' };

export function dnsImages(registry: string): Record<string, string> {
  const coredns = registry.endsWith('registry.k8s.io') ? CORE_DNS_IMAGES.kubernetes : CORE_DNS_IMAGES.canonical;
  const paths = Object.entries({ coredns, ...KUBE_DNS_IMAGES });
  return Object.fromEntries(paths.map(([container, path]) => [container, `${registry}/${path}`]));
}

/** The release of cloud-provider-azure for each minor version of Kubernetes. */
export const AZURE_PATCHES: Readonly<Record<number, number>> = { 30: 5, 31: 1, 32: 8, 33: 3, 34: 3, 35: 5 };

export function azureImage(program: string, minor: number): string {
  const folder = minor < 34 ? 'oss' : 'oss/v2';
  return `mcr.microsoft.com/${folder}/kubernetes/azure-${program}:v1.${minor}.${AZURE_PATCHES[minor] ?? 0}`;
}
