// The `etcd` interface. Each etcd unit describes the whole cluster, and the client writes nothing.
import { defineInterface, field, schema } from 'charmkit';

const url = schema.string({ pattern: '^https://[\\w.:\\[\\]-]+:\\d{1,5}$' });

export const etcdInterface = defineInterface({
  name: 'etcd',
  provider: {
    unit: {
      connection_string: field.custom(schema.array(url, { minItems: 1, maxItems: 64 }), {
        decode: (text) => text.split(/[\s,]+/).filter(Boolean),
        encode: (urls) => urls.join(','),
      }),
      client_ca: field.text(),
      client_cert: field.text(),
      client_key: field.text(schema.string(), { secret: true }),
    },
  },
  requirer: {},
});
