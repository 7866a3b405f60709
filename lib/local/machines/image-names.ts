// The names under which local machines have each image. A machine cannot pull, so a pod that asks for any other name
// does not start. These lists are kept apart from the charms' own, so that a wrong tag in a charm fails here too.

/** Each has every tag below, because a charm may treat a registry as a mirror of either of the others. */
const REGISTRIES = ['ghcr.io/canonical/cdk', 'rocks.canonical.com:443/cdk', 'registry.k8s.io'];
const KUBE_DNS_TAGS = ['1.26.4', '1.26.7'];

/** The releases of cloud-provider-azure. Older ones stay, because local machines also run older charms. */
const AZURE_TAGS = {
  oss: ['v1.30.5', 'v1.30.15', 'v1.31.1', 'v1.31.12', 'v1.32.8', 'v1.33.3'],
  'oss/v2': ['v1.32.17', 'v1.33.12', 'v1.34.3', 'v1.34.9', 'v1.35.4', 'v1.35.5', 'v1.36.0'],
};

/** The Azure Disk driver and its sidecars. One placeholder stands for them all. */
const CSI_TAGS = {
  'azuredisk-csi': ['v1.32.11', 'v1.34.11'],
  'csi-provisioner': ['v6.4.0'],
  'csi-attacher': ['v4.8.1', 'v4.13.0'],
  'csi-resizer': ['v1.13.2', 'v2.3.0'],
  livenessprobe: ['v2.15.0', 'v2.20.0'],
  'csi-node-driver-registrar': ['v2.13.0', 'v2.18.0'],
};

const inRegistries = (path: string, tags: string[]): string[] =>
  tags.flatMap((tag) => REGISTRIES.map((registry) => `${registry}/${path}:${tag}`));

const inMicrosoftRegistry = (program: string): string[] =>
  Object.entries(AZURE_TAGS).flatMap(([folder, tags]) =>
    tags.map((tag) => `mcr.microsoft.com/${folder}/kubernetes/azure-${program}:${tag}`),
  );

export const IMAGE_NAMES = {
  pause: inRegistries('pause', ['3.9']),
  busybox: inRegistries('busybox', ['1.35']),
  coredns: inRegistries('coredns/coredns', ['1.9.4', 'v1.12.1']),
  'kube-dns': inRegistries('dns/k8s-dns-kube-dns', KUBE_DNS_TAGS),
  'dnsmasq-nanny': inRegistries('dns/k8s-dns-dnsmasq-nanny', KUBE_DNS_TAGS),
  sidecar: inRegistries('dns/k8s-dns-sidecar', KUBE_DNS_TAGS),
  'cloud-controller-manager': inMicrosoftRegistry('cloud-controller-manager'),
  'cloud-node-manager': inMicrosoftRegistry('cloud-node-manager'),
  'metrics-server': inRegistries('metrics-server/metrics-server', ['v0.7.2', 'v0.8.0']),
  azurediskplugin: [
    'oss/kubernetes-csi/csi-provisioner:v5.2.0',
    ...Object.entries(CSI_TAGS).flatMap(([name, tags]) => tags.map((tag) => `oss/v2/kubernetes-csi/${name}:${tag}`)),
  ].map((path) => `mcr.microsoft.com/${path}`),
  flannel: ['ghcr.io/flannel-io/flannel:v0.28.11'],
};
