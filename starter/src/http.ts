import { defineInterface, field } from 'charmkit';

/** What proxies and load balancers, such as the haproxy charm, read. */
export const http = defineInterface({
  name: 'http',
  provider: { unit: { hostname: field.text(), port: field.text() } },
  requirer: {},
});
