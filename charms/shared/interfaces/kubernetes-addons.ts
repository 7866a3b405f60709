// The interfaces over which another charm takes the place of a built-in add-on. The control plane writes to neither.
import { defineInterface, field, schema } from 'charmkit';

export const kubeDns = defineInterface({
  name: 'kube-dns',
  provider: {
    unit: {
      /** The DNS server's address, despite the name. CoreDNS's charm sends `str()` of it, even before it has one. */
      'sdn-ip': field.custom(schema.string(), { decode: (text) => (text === 'None' ? '' : text), encode: String }),
      domain: field.text(),
      port: field.text(),
    },
  },
  requirer: {},
});

/** That the relation exists is all that it says. */
export const externalCloudProvider = defineInterface({ name: 'external_cloud_provider', provider: {}, requirer: {} });
