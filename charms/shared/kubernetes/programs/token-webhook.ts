// Tells the API server whom a bearer token belongs to.
import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { createServer } from 'node:https';
import { createSecureContext } from 'node:tls';
import type { TokenWebhookConfig } from './config.js';
import { liveConfig, messageOf, problemLog, serve } from './daemon.js';
import { forwardReview } from './forward.js';
import { TokenStore } from './token-store.js';

const MAX_REQUEST_BYTES = 64 * 1024;

type Answer = [status: number, body: object];

const config = liveConfig<TokenWebhookConfig>(({ certFile, keyFile, adminToken, api }) =>
  [certFile, keyFile, adminToken, api?.server, api?.caFile].every((value) => typeof value === 'string'),
);
const store = new TokenStore(config);
const reportLookUp = problemLog();
const reportCertificate = problemLog();

function readBody(request: IncomingMessage): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= MAX_REQUEST_BYTES) chunks.push(chunk);
      else resolve(undefined);
    });
    request.on('end', () => resolve(Buffer.concat(chunks).toString())).on('error', reject);
  });
}

function parseReview(body: string): { apiVersion?: unknown; token: string } | undefined {
  try {
    const { apiVersion, spec } = JSON.parse(body) as { apiVersion?: unknown; spec: { token: unknown } };
    return typeof spec.token === 'string' ? { apiVersion, token: spec.token } : undefined;
  } catch {
    return undefined;
  }
}

async function answer(request: IncomingMessage): Promise<Answer> {
  const route = `${request.method} ${request.url?.split('?')[0]}`;
  if (route === 'GET /healthz') return [200, { message: 'ok' }];
  if (route !== 'POST /v1' && route !== 'POST /v1beta1') return [404, { message: 'post a TokenReview to /v1' }];
  const body = await readBody(request);
  if (body === undefined) return [413, { message: `a request is at most ${MAX_REQUEST_BYTES / 1024} KiB` }];
  const review = parseReview(body);
  if (!review) return [400, { message: 'the body is not a TokenReview with spec.token' }];
  const user = await store.authenticate(review.token);
  const apiVersion = review.apiVersion ?? 'authentication.k8s.io/v1beta1';
  const { forwardTo, api } = config();
  const status =
    !user && forwardTo ? await forwardReview(forwardTo, body, api.caFile) : { authenticated: user !== undefined, user };
  return [200, { apiVersion, kind: 'TokenReview', status }];
}

const server = createServer({ requestTimeout: 10_000, headersTimeout: 10_000 }, (request, response) => {
  void answer(request)
    .catch((error: unknown): Answer => {
      reportLookUp(messageOf(error));
      // The API server would remember a "no" for a minute. It does not remember an error.
      return [503, { message: 'the tokens cannot be read now' }];
    })
    .then(([status, body]) => {
      response.writeHead(status, {
        'content-type': 'application/json',
        ...(status === 413 && { connection: 'close' }),
      });
      response.end(JSON.stringify(body));
    });
});
// Longer than the API server's own 90 s, so that it never sends a review down a connection that is closing.
server.keepAliveTimeout = 120_000;

let servedPair = '';
serve(server, config, ({ certFile, keyFile }) => {
  try {
    const pair = { cert: readFileSync(certFile, 'utf8'), key: readFileSync(keyFile, 'utf8') };
    if (pair.cert + pair.key === servedPair) return;
    // The two files are replaced one after the other. This throws while they do not belong together.
    createSecureContext(pair);
    server.setSecureContext(pair);
    servedPair = pair.cert + pair.key;
    reportCertificate(undefined);
  } catch (error) {
    reportCertificate(`cannot use ${certFile} with ${keyFile}: ${messageOf(error)}`);
    if (!servedPair) process.exit(1);
  }
});
