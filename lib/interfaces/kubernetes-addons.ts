// The interfaces over which another charm takes the place of a built-in add-on. The control plane writes to neither.
import { defineInterface, field } from '../index.js';

export const kubeDns = defineInterface({
  name: 'kube-dns',
  provider: {
    unit: {
      /** The DNS server's address, despite the name. */
      'sdn-ip': field.text(),
      domain: field.text(),
      port: field.text(),
    },
  },
  requirer: {},
});

/** That the relation exists is all that it says. */
export const externalCloudProvider = defineInterface({ name: 'external_cloud_provider', provider: {}, requirer: {} });
