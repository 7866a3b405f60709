// The `kubernetes-cni` interface. The Kubernetes charms provide it, and the plugin is their subordinate.
import { defineInterface, field } from 'charmkit';

export const kubernetesCni = defineInterface({
  name: 'kubernetes-cni',
  provider: {
    unit: {
      /** The SHA-256 of /root/.kube/config. The plugin installs nothing until it appears. */
      'kubeconfig-hash': field.text(),
      'image-registry': field.text(),
      /** From the control plane only. */
      'service-cidr': field.text(),
    },
  },
  requirer: {
    unit: {
      /** The pod range; two, with a comma, for dual stack. */
      cidr: field.text(),
      'cni-conf-file': field.text(),
    },
  },
});
