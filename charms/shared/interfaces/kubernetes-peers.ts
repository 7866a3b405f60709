// The peer interfaces keep the Python charms' names: a refresh drops a peer relation whose name has changed.
// https://github.com/juju/juju/blob/3.6/state/application.go
import { defineInterface, field, schema } from 'charmkit';

export const keyNamesSchema = schema.object({ number: schema.integer(), names: schema.array(schema.string()) });

export const controlPlanePeers = defineInterface({
  name: 'kubernetes-control-plane-peer',
  provider: {
    unit: {
      /** Where the unit's etcd member and API server listen. */
      address: field.text(),
      /**
       * Set when it differs from `address`. It is in the unit's certificate, so no worker's certificate may have it.
       */
      'public-address': field.text(),
      'node-name': field.text(),
      /** Its etcd member has a vote, and so has the data. */
      'etcd-voter': field.json(schema.boolean()),
      /** Its member lost its vote. That still shows that the cluster has had data. */
      'etcd-rejoining': field.json(schema.boolean()),
      /** The number of the restore that its member belongs to. */
      'etcd-restore': field.json(schema.integer()),
      /** The names of the older encryption keys in the data that it last started etcd afresh from. */
      'etcd-keys': field.json(keyNamesSchema),
      /** The stamp of the phase of a rotation that the unit runs with. Absent from a release that knows no rotation. */
      rotation: field.text(),
    },
  },
  requirer: {},
});

/** Carries only the framework's own keys. */
export const workerPeers = defineInterface({ name: 'coordinator', provider: {}, requirer: {} });
