import { text } from 'node:stream/consumers';
import { mergePatch } from './objects.js';

/** As much of an API server as the program uses, with watches that a test can hold back, expire or cut. */
export class FakeServer {
  objects = new Map();
  history = [];
  watches = new Set();
  requests = [];
  rolls = [];
  /** Gives a status with which to refuse a request. */
  refuse = () => undefined;

  get = (resource, name) => this.objects.get(`${resource}/${name}`);
  all = (resource) => [...this.objects].filter(([id]) => id.startsWith(`${resource}/`)).map(([, object]) => object);

  put(resource, given, type = 'MODIFIED') {
    const object = mergePatch(given, { metadata: { resourceVersion: String(this.history.length + 1) } });
    if (type === 'DELETED') this.objects.delete(`${resource}/${object.metadata.name}`);
    else this.objects.set(`${resource}/${object.metadata.name}`, object);
    this.history.push({ resource, type, object });
    this.watches.forEach((watch) => this.flush(watch));
    return object;
  }

  flush(watch) {
    if (watch.held) return;
    for (const { resource, ...event } of this.history.slice(watch.sent)) {
      if (resource === watch.resource) watch.response.write(`${JSON.stringify(event)}\n`);
    }
    watch.sent = this.history.length;
  }

  watchesOf = (resource) => [...this.watches].filter((watch) => watch.resource === resource);

  handle = async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url, 'https://server');
    const [resource, name] = pathname.replace(/^.*\/v1\/(namespaces\/[^/]+\/)?/, '').split('/');
    const body = JSON.parse((await text(request)) || '{}');
    const verb = request.method !== 'GET' ? request.method : query.has('watch') ? 'WATCH' : name ? 'GET' : 'LIST';
    const reply = (status, value) => response.writeHead(status).end(JSON.stringify(value));
    this.requests.push(`${verb} ${resource}`);
    const refusal = this.refuse(verb, resource);
    if (refusal) return reply(refusal, { message: 'not now' });

    if (verb === 'WATCH') {
      const watch = { resource, response, sent: Number(query.get('resourceVersion')) };
      response.on('close', () => this.watches.delete(watch)).flushHeaders();
      this.watches.add(watch);
      return this.flush(watch);
    }
    if (verb === 'LIST') {
      const [from, resourceVersion] = query.get('continue')?.split(' ') ?? [0, String(this.history.length)];
      const to = Number(from) + Number(query.get('limit'));
      const more = to < this.all(resource).length ? `${to} ${resourceVersion}` : undefined;
      return reply(200, { items: this.all(resource).slice(from, to), metadata: { resourceVersion, continue: more } });
    }
    const found = this.get(resource, name ?? body.metadata.name);
    if (verb === 'POST') return found ? reply(409, { reason: 'AlreadyExists' }) : reply(201, this.put(resource, body));
    if (!found || verb === 'GET') return reply(found ? 200 : 404, found);
    const { resourceVersion = found.metadata.resourceVersion } = body.metadata;
    if (resourceVersion !== found.metadata.resourceVersion) return reply(409, { reason: 'Conflict' });
    if (body.spec) this.rolls.push(name);
    reply(200, this.put(resource, mergePatch(found, body)));
  };
}
