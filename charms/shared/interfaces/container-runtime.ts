// The `container-runtime` interface. The Kubernetes charms provide it, and the runtime is their subordinate.
import { defineInterface, field, schema } from 'charmkit';

/** A JSON string. The Python charms also take it without its quotes, and the kubelet without its scheme. */
function socketIn(text: string): string {
  const socket = text.startsWith('"') ? (JSON.parse(text) as string) : text;
  return socket.startsWith('/') ? `unix://${socket}` : socket;
}

export const containerRuntime = defineInterface({
  name: 'container-runtime',
  provider: { unit: { sandbox_image: field.text() } },
  requirer: {
    unit: {
      socket: field.custom(schema.string({ pattern: '^unix:///\\S+$', maxLength: 120 }), {
        decode: socketIn,
        encode: (socket) => JSON.stringify(socket),
      }),
      /** The library sends the JSON of whatever it is given, so `null` and `0` mean no. */
      nvidia_enabled: field.custom(schema.boolean(), { decode: (text) => Boolean(JSON.parse(text)), encode: String }),
    },
  },
});
