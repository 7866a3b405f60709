import { existsSync, readFileSync } from 'node:fs';
import { request } from 'node:https';
import { json } from 'node:stream/consumers';

const TRUST_STORE = '/etc/ssl/certs/ca-certificates.crt';
const TIMEOUT_MS = 10_000;

/** Asks another webhook about a TokenReview, and gives the status in its answer. Throws if it gives none. */
export function forwardReview(url: string, review: string, clusterCaFile: string): Promise<object> {
  const ca = [TRUST_STORE, clusterCaFile].filter((path) => existsSync(path)).map((path) => readFileSync(path));
  const headers = { 'content-type': 'application/json' };
  return new Promise<unknown>((resolve, reject) => {
    request(url, { method: 'POST', headers, ca, signal: AbortSignal.timeout(TIMEOUT_MS) }, (response) => {
      // The parser's message quotes the text, which may hold the token.
      resolve(json(response).catch(() => undefined));
    })
      .on('error', ({ message }) => reject(new Error(`authn-webhook-endpoint cannot be reached: ${message}`)))
      .end(review);
  }).then((answer) => {
    const status = (answer as { status?: unknown } | undefined)?.status;
    if (typeof status === 'object' && status !== null) return status;
    throw new Error('authn-webhook-endpoint does not answer with a TokenReview');
  });
}
