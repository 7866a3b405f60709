import type { HttpRequest, HttpResponse, MachineReader } from 'charmkit';
import { TRUST_STORE } from './clouds.js';
import { AzureFailure } from './failure.js';
import { proxyFor } from './proxy.js';

const ATTEMPTS = 3;
const REQUEST_TIMEOUT_MS = 8000;
const PASSING = new Set([0, 408, 429, 500, 502, 503, 504]);

/** How Azure is reached from this machine, in this hook. */
export interface Route {
  machine: MachineReader;
  proxy: { https: string; noProxy: string };
  /** PEM, trusted as well as the system's roots. */
  caCertificates: readonly string[];
  /** No request or wait goes past this time on the machine's monotonic clock. */
  deadline: number;
  /** Without `sleep`, no request is retried. */
  sleep?: (ms: number) => Promise<void>;
}

/** Waits if there is time for it, and says whether it did. */
export async function pause({ machine, deadline, sleep }: Route, seconds: number): Promise<boolean> {
  if (!sleep || machine.monotonic() + (seconds + 1) * 1000 > deadline) return false;
  await sleep(seconds * 1000);
  return true;
}

function trustedRoots({ machine, caCertificates }: Route): string | undefined {
  return [machine.readFile(TRUST_STORE), ...caCertificates].filter(Boolean).join('\n') || undefined;
}

/**
 * Retries here, not in the SDK, whose timers know neither the hook's deadline nor the machine's clock. Azure's
 * throttling sends `Retry-After`:
 * https://github.com/MicrosoftDocs/azure-docs/blob/main/articles/azure-resource-manager/management/request-limits-and-throttling.md
 */
export async function send(route: Route, request: HttpRequest): Promise<HttpResponse> {
  const { host, hostname } = new URL(request.url);
  const way = { proxy: proxyFor(hostname, route.proxy), tls: { ca: trustedRoots(route) } };
  for (let attempt = 1; ; attempt++) {
    const timeoutMs = Math.min(REQUEST_TIMEOUT_MS, route.deadline - route.machine.monotonic());
    if (timeoutMs <= 0) throw new AzureFailure('unfinished', 'Azure needs more time');
    const response = await route.machine.request({ ...request, ...way, timeoutMs });
    const { status, headers, body } = response;
    if (!PASSING.has(status)) return response;
    const retrySeconds = Math.min(Number(headers['retry-after']), 3600) || undefined;
    if (attempt < ATTEMPTS && (await pause(route, retrySeconds ?? attempt))) continue;
    const what =
      status === 0 ? `did not answer (${body})` : status === 429 ? 'is throttling (429)' : `answered ${status}`;
    throw new AzureFailure('unavailable', `${host} ${what}`, { retrySeconds });
  }
}
