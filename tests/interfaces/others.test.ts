// What tests/peers/interfaces.test.ts cannot show: older versions, bad bags, and interfaces with no library on PyPI.
import { expect, test } from '@jest/globals';
import { combine } from 'charmkit';
import { ingress, requestIngress, requestS3, s3 } from 'charmkit/interfaces';
import { TestModel } from 'charmkit/testing';
import { charmOf } from '../charm/support.js';
import { backups, observed, server, shop, shown, store, web } from './charms.js';

async function withStandIn(charm, options) {
  const model = new TestModel();
  model.deploy(charm);
  const other = model.deployStandIn('other', options);
  const relation = model.relate(charm.name, 'other');
  await model.settle();
  async function write(bag) {
    other.setAppData(relation, bag);
    await model.settle();
  }
  return { model, other, relation, write, bag: (owner = charm.name) => model.bag(relation, owner) };
}

test('a database client hears nothing until the server is ready, and keeps its password under a new leader', async () => {
  const model = new TestModel();
  model.deploy(server, { units: 2, config: { state: 'busy' } });
  model.deploy(shop);
  model.relate('server', 'shop');
  await model.settle();
  expect(model.status('shop/0')).toBe('waiting: waiting for a database from server');

  model.config('server', { state: 'ready' });
  await model.settle();
  const [{ username, password, roles }] = shown(model, 'server/1');
  const access = shown(model, 'shop/0');
  expect(roles).toEqual(['admin', 'backup']);
  expect(access).toMatchObject({ name: 'shop', username, password, tls: true, endpoints: ['10.9.0.1:6379'] });
  for (const leader of ['server/0', 'server/1']) {
    model.setLeader(leader);
    await model.checkIdempotent();
    expect(shown(model, 'shop/0')).toEqual(access);
  }
});

test('a database client in another model gets its credentials', async () => {
  const model = new TestModel();
  const other = model.addModel('other');
  model.deploy(server);
  other.deploy(shop);
  other.relate('shop', model.offer('server:database'));
  await model.settle();
  expect(shown(other, 'shop/0').password).toBe(shown(model, 'server/0')[0].password);
});

test('a database client from before secrets is answered in the bag, and a bad request gets no user', async () => {
  const { model, write, bag } = await withStandIn(server, { requires: { database: 'database' } });
  await write({ database: 'shop' });
  const [{ username, password }] = shown(model, 'server/0');
  expect(bag()).toMatchObject({ database: 'shop', username, password, tls: 'True' });

  await write({ database: 'shop\nuser x on nopass' });
  expect(model.status('server/0')).toContain('blocked: other asks for the database "shop\\nuser x on nopass", but');
  expect([shown(model, 'server/0'), bag().password]).toEqual([[], undefined]);
  await write({ database: 'shop', 'entity-type': 'GROUP' });
  expect(model.status('server/0')).toContain('blocked: other asks for a role of its own');
});

test("a subordinate database is used once this machine's copy is ready", async () => {
  const { model, other, relation, write } = await withStandIn(shop, { provides: { database: 'database' } });
  await write({ username: 'pool', password: 'in-the-bag', endpoints: '127.0.0.1:6432', subordinated: 'true' });
  expect(shown(model, 'shop/0')).toBeNull();
  other.setUnitData(relation, { state: 'ready' });
  await model.settle();
  expect(shown(model, 'shop/0')).toMatchObject({ password: 'in-the-bag', tls: false });
});

test('an s3 provider of version 0 is given a bucket to answer, and its keys are read from the bag', async () => {
  const { model, relation, write, bag } = await withStandIn(backups, { provides: { s3: 's3' } });
  model.config('backups', { bucket: '' });
  await write({ data: '{}' });
  expect(bag().bucket).toBe(`relation-${relation}`);
  await write({ 'access-key': 'old-access', 'secret-key': 'old-secret', bucket: 'theirs' });
  expect(shown(model, 'backups/0')).toEqual({ accessKey: 'old-access', secretKey: 'old-secret', bucket: 'theirs' });
});

test('an s3 client of version 0 is answered in the bag', async () => {
  const { write, bag } = await withStandIn(store, { requires: { s3: 's3' } });
  expect(bag()).not.toHaveProperty('secret-key');
  await write({ bucket: 'wanted' });
  expect(bag()).toMatchObject({ 'secret-key': 'first-key', bucket: 'wanted' });
});

test('ingress is asked for in JSON, and only a URL is taken', async () => {
  const { model, write, bag } = await withStandIn(web, { provides: { ingress: 'ingress' } });
  const address = JSON.stringify(model.unit('web/0').address);
  expect(bag()).toMatchObject({ name: '"web"', port: '8080', 'strip-prefix': 'true' });
  expect(bag('web/0')).toMatchObject({ host: address, ip: address });
  await write({ ingress: '{"url": "https://proxy.example/m-web"}' });
  expect(shown(model, 'web/0')).toBe('https://proxy.example/m-web');
  await write({ ingress: '{"url": "proxy"}' });
  expect(model.status('web/0')).toContain('blocked: ingress from other is invalid');
});

test('scrape jobs get names of their own, and a log rule a stream', async () => {
  const logAlerts = [{ name: 'log', rules: [{ alert: 'Panic', expr: 'rate({%%juju_topology%%, a="b"}[5m]) > 0' }] }];
  const charm = observed({ metrics: [{ port: 9100 }, { port: 9101, path: '/m' }], logAlerts });
  const { bag } = await withStandIn(charm, { requires: { 'cos-agent': 'cos_agent' } });
  const { metrics_scrape_jobs: jobs, log_alert_rules: rules } = JSON.parse(bag('observed/0').config);
  expect(jobs[1]).toMatchObject({ metrics_path: '/m', static_configs: [{ targets: ['localhost:9101'] }] });
  expect(jobs[0].job_name).not.toBe(jobs[1].job_name);
  expect(rules.groups[0].rules[0].expr).toBe('rate({job=~".+", a="b"}[5m]) > 0');
});

test.each([
  ['s3', s3, requestS3, { 'access-key': 'an-access', 'secret-key': 'a-secret' }, { attributes: 'no JSON' }],
  ['ingress', ingress, requestIngress, { ingress: '{"url": "http://proxy/a"}' }, { ingress: '{"url": "proxy"}' }],
])('a service on %s keeps running when the answer cannot be read', async (name, format, request, good, bad) => {
  const charm = charmOf({
    requires: { [name]: { interface: format } },
    observe: (context) => request(context, name),
    plan: ({ facts: { plan, storage, url } }) =>
      combine(
        typeof plan === 'function' ? plan({ port: 80 }) : plan,
        (storage ?? url) ? { services: [{ name: 'job' }] } : {},
      ),
  });
  const { model, write } = await withStandIn(charm, { provides: { [name]: name } });
  await write(good);
  await write(bad);
  expect([model.status('app/0'), model.machine('app/0').running()]).toEqual([
    expect.stringMatching(/^blocked/),
    ['job'],
  ]);
});
