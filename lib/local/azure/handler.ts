import type { HttpRequest, HttpResponse } from '../../plan/machine.js';
import { answerArm } from './arm.js';
import type { Answer, Exchange } from './exchange.js';
import { answerLogin, answerMetadata } from './login.js';
import { AzureError } from './state.js';
import type { Azure, Fault, LoggedRequest } from './state.js';

const LOG_LIMIT = 1000;

const USUAL_CODES: Record<number, string> = {
  401: 'ExpiredAuthenticationToken',
  403: 'AuthorizationFailed',
  404: 'ResourceNotFound',
  409: 'Conflict',
  429: 'TooManyRequests',
};

function takeFault(azure: Azure, request: string): Partial<Fault> {
  const fault = azure.faults.find(({ match }) => new RegExp(match, 'i').test(request));
  if (fault?.times !== undefined && --fault.times <= 0) azure.faults.splice(azure.faults.indexOf(fault), 1);
  return fault ?? {};
}

function refusal(azure: Azure, { path, fault, log }: Exchange, { status, code, message }: AzureError): Answer {
  log.code = code;
  const headers: Record<string, string> = {};
  if (fault.retryAfterSeconds !== undefined) headers['retry-after'] = String(fault.retryAfterSeconds);
  if (path.includes('/oauth2/')) return { status, headers, json: { error: code, error_description: message } };
  if (status === 401) {
    headers['www-authenticate'] =
      `Bearer authorization_uri="${azure.endpoint}/${azure.tenantId}", error="invalid_token"`;
  }
  return { status, headers, json: { error: { code, message } } };
}

function answer(azure: Azure, exchange: Exchange): Answer {
  const { status, code } = exchange.fault;
  try {
    if (status !== undefined) {
      throw new AzureError(status, code ?? USUAL_CODES[status] ?? 'InternalServerError', 'An injected fault.');
    }
    if (exchange.url.origin === new URL(azure.metadataEndpoint).origin) return answerMetadata(azure, exchange);
    return answerLogin(azure, exchange) ?? answerArm(azure, exchange);
  } catch (error) {
    if (error instanceof AzureError) return refusal(azure, exchange, error);
    throw error;
  }
}

/** Whether a URL is one of the stand-in's. */
export function servesUrl(azure: Azure, url: string): boolean {
  return [azure.endpoint, azure.metadataEndpoint].some((own) => new URL(own).origin === new URL(url).origin);
}

/** Answers one request, with no I/O. The caller waits `delayMs` before it passes the answer on. */
export function handle(azure: Azure, request: HttpRequest, now: number): HttpResponse & { delayMs: number } {
  const url = new URL(request.url);
  const method = request.method ?? 'GET';
  const path = decodeURIComponent(url.pathname).replace(/\/+/g, '/').replace(/\/$/, '');
  const headers = Object.fromEntries(Object.entries(request.headers ?? {}).map(([k, v]) => [k.toLowerCase(), v]));
  const client = /kubernetes-cloudprovider|azsdk-js|Go-http-client|adal/.exec(headers['user-agent'] ?? '')?.[0];
  const log: LoggedRequest = { sequence: ++azure.requestCount, method, path, status: 0, client };
  const fault = takeFault(azure, `${method} ${path}`);
  const reply = answer(azure, { method, path, url, headers, body: request.body ?? '', now, fault, log });
  log.status = reply.status;
  if (azure.requests.push(log) > LOG_LIMIT) azure.requests.shift();
  const body = reply.json === undefined ? '' : JSON.stringify(reply.json);
  return {
    status: reply.status,
    headers: { 'content-type': 'application/json; charset=utf-8', ...reply.headers },
    body: reply.status === 0 ? 'connection reset' : body,
    delayMs: fault.delayMs ?? 0,
  };
}

/** `Machine.request` for a machine in memory: a slow answer takes time on its clock, and can time out. */
export async function respond(
  azure: Azure,
  request: HttpRequest,
  clock: { now(): number; sleep(ms: number): Promise<void> },
): Promise<HttpResponse> {
  if (!servesUrl(azure, request.url)) return { status: 0, headers: {}, body: 'no route to host' };
  const { delayMs, ...response } = handle(azure, request, clock.now());
  const { timeoutMs = 5000 } = request;
  if (delayMs > 0) await clock.sleep(Math.min(delayMs, timeoutMs));
  return delayMs >= timeoutMs ? { status: 0, headers: {}, body: 'timed out' } : response;
}
