import type { IncomingMessage } from 'node:http';
import type { HttpRequest, HttpResponse } from '../../plan/machine.js';

const MAX_BODY_BYTES = 256 * 1024 * 1024;

async function read(response: IncomingMessage): Promise<HttpResponse> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) throw new Error('the answer is too large');
    chunks.push(chunk);
  }
  const headers = Object.entries(response.headers).map(([name, value]) => [name, [value].flat().join(', ')]);
  return {
    status: response.statusCode ?? 0,
    headers: Object.fromEntries(headers) as Record<string, string>,
    body: Buffer.concat(chunks).toString(),
  };
}

export async function sendRequest({
  url,
  method,
  headers,
  body,
  tls,
  proxy,
  timeoutMs = 5000,
}: HttpRequest): Promise<HttpResponse> {
  const signal = AbortSignal.timeout(timeoutMs);
  try {
    const { request } = url.startsWith('https:') ? await import('node:https') : await import('node:http');
    // With no agent there is no kept-alive connection, so each probe reaches the process that listens now.
    const agent = proxy ? new (await import('https-proxy-agent')).HttpsProxyAgent(proxy, { signal }) : false;
    const options = {
      method,
      headers,
      agent,
      signal,
      ca: tls?.ca,
      cert: tls?.cert,
      key: tls?.key,
      servername: tls?.serverName,
    };
    return await read(
      await new Promise((resolve, reject) => request(url, options, resolve).on('error', reject).end(body)),
    );
  } catch (error) {
    const { message, code } = error as NodeJS.ErrnoException;
    return {
      status: 0,
      headers: {},
      body: signal.aborted ? `no answer in ${timeoutMs / 1000} s` : message || String(code),
    };
  }
}
