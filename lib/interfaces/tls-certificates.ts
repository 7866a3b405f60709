import { defineInterface, field, schema } from '../index.js';
import { openObject } from './part.js';

const optionalFlag = schema.optional(schema.nullable(schema.boolean()));

const requests = {
  certificate_signing_requests: field.json(
    schema.array(openObject({ certificate_signing_request: schema.string(), ca: optionalFlag })),
  ),
};

/** Certificates for signing requests, as version 4 of the Python library trades them. All texts are PEM. */
export const tlsCertificates = defineInterface({
  name: 'tls-certificates',
  requirer: { unit: requests, app: requests },
  provider: {
    app: {
      certificates: field.json(
        schema.array(
          openObject({
            certificate_signing_request: schema.string(),
            certificate: schema.string(),
            ca: schema.string(),
            chain: schema.optional(schema.nullable(schema.array(schema.string()))),
            revoked: optionalFlag,
          }),
        ),
      ),
      request_errors: field.json(
        schema.array(
          openObject({
            csr: schema.string(),
            error: openObject({ code: schema.integer(), name: schema.string(), message: schema.string() }),
          }),
        ),
      ),
    },
  },
});

/** Libraries parse PEM and print it again, which changes its white space. */
export const isSamePem = (a: string, b: string): boolean => a.replace(/\s/g, '') === b.replace(/\s/g, '');
