import { KeyObject, webcrypto } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { isIP } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { handle } from './handler.js';
import type { Azure } from './state.js';

/** PEM. The certificate is its own authority: put it at `CA_PATH` on every machine. */
export interface AzureTls {
  cert: string;
  key: string;
}

export async function createTls(azure: Azure): Promise<AzureTls> {
  const x509 = await import('@peculiar/x509');
  const host = new URL(azure.endpoint).hostname;
  const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const keys = await webcrypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
  const day = 86_400_000;
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    // Each certificate gets its own name, because a trust store finds only the first authority with a given name.
    name: `CN=juju-local Azure stand-in at ${host}`,
    notBefore: new Date(Date.now() - day),
    notAfter: new Date(Date.now() + 3650 * day),
    signingAlgorithm: algorithm,
    keys,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.SubjectAlternativeNameExtension([{ type: isIP(host) ? 'ip' : 'dns', value: host }]),
    ],
  });
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString();
  return { cert: `${certificate.toString('pem')}\n`, key };
}

/** Listens on the state's two endpoints. `onRequest` follows every request, since each one changes the state. */
export async function serveAzure(
  azure: Azure,
  tls: AzureTls,
  onRequest: () => void = () => {},
): Promise<{ close(): Promise<void> }> {
  async function reply(origin: string, request: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
    const headers = Object.fromEntries(Object.entries(request.headers).map(([name, value]) => [name, String(value)]));
    const body = await text(request);
    const answer = handle(azure, { url: origin + request.url, method: request.method, headers, body }, Date.now());
    onRequest();
    if (answer.delayMs > 0) await sleep(answer.delayMs, undefined, { ref: false });
    if (answer.status === 0) response.destroy();
    else response.writeHead(answer.status, answer.headers).end(answer.body);
  }

  const servers = new Map<string, http.Server>([
    [azure.endpoint, https.createServer(tls)],
    [azure.metadataEndpoint, http.createServer()],
  ]);
  async function close(): Promise<void> {
    for (const server of servers.values()) {
      await new Promise((resolve) => server.close(resolve).closeAllConnections());
    }
  }
  try {
    for (const [origin, server] of servers) {
      server.on('request', (request: http.IncomingMessage, response: http.ServerResponse) => {
        reply(origin, request, response).catch((error: unknown) => {
          response.writeHead(400).end(JSON.stringify({ error: { code: 'BadRequest', message: String(error) } }));
        });
      });
      const { hostname, port } = new URL(origin);
      await once(server.listen(Number(port), hostname), 'listening');
    }
  } catch (error) {
    await close();
    throw error;
  }
  return { close };
}
