// The peer interfaces keep the Python charms' names: a refresh drops a peer relation whose name has changed.
import { defineInterface, field, schema } from 'charmkit';

export const controlPlanePeers = defineInterface({
  name: 'kubernetes-control-plane-peer',
  provider: {
    unit: {
      /** Where the unit's etcd member and API server listen. */
      address: field.text(),
      /** When it is another. The unit's certificate has it, so no worker may be given one that does. */
      'public-address': field.text(),
      'node-name': field.text(),
      /** Its etcd member has a vote, and so can admit others. */
      'etcd-voter': field.json(schema.boolean()),
    },
  },
  requirer: {},
});

/** Carries only the framework's own keys. */
export const workerPeers = defineInterface({ name: 'coordinator', provider: {}, requirer: {} });
