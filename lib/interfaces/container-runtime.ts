// The `container-runtime` interface. The Kubernetes charms provide it, and the runtime is their subordinate.
import { defineInterface, field, schema } from '../index.js';

export const containerRuntime = defineInterface({
  name: 'container-runtime',
  provider: { unit: { sandbox_image: field.text() } },
  requirer: {
    unit: {
      /** A JSON string. The Python charms also take it without its quotes. */
      socket: field.custom(schema.string({ pattern: '^unix:///\\S+$', maxLength: 120 }), {
        decode: (text) => (text.startsWith('"') ? (JSON.parse(text) as unknown) : text),
        encode: (socket) => JSON.stringify(socket),
      }),
      nvidia_enabled: field.json(schema.boolean()),
    },
  },
});
