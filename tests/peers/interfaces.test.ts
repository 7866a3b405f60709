// Each side of charmkit/interfaces against the Python library for the other side.
import { describe, expect, test } from '@jest/globals';
import { TestModel } from 'charmkit/testing';
import { execa } from 'execa';
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { authority, backups, observed, served, server, shop, shown, site, store } from '../interfaces/charms.js';
import { usePythonCharm } from './bridge.js';
import { python } from './support.js';

const deployPython = usePythonCharm('tests/peers/libraries.py');
const DAY = 86_400;
const text = (initial = '') => ({ type: 'string', default: initial });

/** Relates one of our charms to the application `python`. */
async function related(charm, options, units = 1) {
  const model = new TestModel();
  model.deploy(charm, { units });
  const settings = { password: text('first-password'), refusal: text(), key: text('rsa'), round: text() };
  const heard = deployPython(model, 'python', { ...options, options: { ...settings, ...options.options } });
  const relation = model.relate(charm.name, 'python');
  await model.settle();
  async function configure(application: string, changes: object) {
    model.config(application, changes);
    await model.settle();
  }
  return { model, heard, relation, configure };
}

describe('charmlibs-interfaces-tls-certificates', () => {
  const endpoint = { certificates: 'tls-certificates' };

  test('signs our request, our renewal, and our request after it revokes', async () => {
    const { model, heard, configure } = await related(site, { provides: endpoint });
    const seen = new Set();
    function expectNewCertificate() {
      const files = served(model);
      const certificate = new X509Certificate(files.certificate);
      expect(heard().issued).toEqual([files.certificate.trim()]);
      expect(certificate.checkPrivateKey(createPrivateKey(files.key))).toBe(true);
      expect(certificate.verify(new X509Certificate(files.ca).publicKey)).toBe(true);
      expect(certificate.subjectAltName.split(', ').sort()).toEqual([
        'DNS:site.example',
        `IP Address:${model.unit('site/0').address}`,
      ]);
      expect(seen).not.toContain(files.certificate);
      expect(model.status('site/0')).toMatch(/^active/);
      seen.add(files.certificate);
    }
    expectNewCertificate();
    model.advance(21 * DAY);
    model.updateStatus('site/0');
    await model.settle();
    expectNewCertificate();
    await configure('python', { round: '2' });
    expectNewCertificate();
  });

  test("gives its refusal, which our unit's status shows", async () => {
    const { model } = await related(site, { provides: endpoint, options: { refusal: text('no addresses') } });
    expect(model.status('site/0')).toBe('blocked: python gives no certificate: no addresses');
  });

  test.each(['rsa', 'ecdsa'])("takes our certificates for a unit's and an application's %s keys", async (key) => {
    const { model, heard } = await related(authority, { requires: endpoint, options: { key: text(key) } }, 2);
    const before = heard();
    expect(before).toMatchObject({
      'python/0': { names: ['2001:db8::7', 'shop.example'], organization: 'Café, Ltd', chained: true },
      'shared.example': { chained: true },
      authority: { denied: 'it signs no certificates for other authorities' },
    });
    model.setLeader(model.units('authority').find(({ name }) => name !== model.unit('authority/leader').name).name);
    await model.settle();
    expect(heard()).toEqual(before);
  });
});

describe('dpcharmlibs-interfaces', () => {
  const endpoint = { database: 'database' };

  test('answers our request, changes the password, and reports a fault', async () => {
    const { model, heard, relation, configure } = await related(shop, { provides: endpoint });
    expect(heard().request).toEqual(['shop', 'admin,backup']);
    expect(shown(model, 'shop/0')).toEqual({
      ...{ name: 'shop', username: 'python-user', password: 'first-password', version: '16.4' },
      ...{ endpoints: ['10.9.0.1:5432'], readOnlyEndpoints: ['10.9.0.2:5432', '10.9.0.3:5432'] },
      ...{ tls: true, ca: '-----BEGIN CERTIFICATE-----' },
    });
    expect(JSON.stringify(model.bag(relation, 'python'))).not.toContain('first-password');
    await configure('python', { password: 'second-password' });
    expect(shown(model, 'shop/0').password).toBe('second-password');
    await configure('python', { refusal: 'no disk' });
    expect(model.status('shop/0')).toBe('blocked: python: no disk; add one');
  });

  test('gets a user for each of its requests, and follows our endpoint and CA', async () => {
    const { model, heard, relation, configure } = await related(server, { requires: endpoint }, 2);
    const clients = shown(model, 'server/0');
    expect(shown(model, 'server/1')).toEqual(clients);
    expect(clients).toMatchObject([{ name: 'shop', roles: ['admin'] }, { name: 'cache' }]);
    expect(clients[0].password).not.toBe(clients[1].password);
    for (const { name, username, password } of clients) {
      expect(heard()[name]).toEqual({
        ...{ username, password, uris: `db://${username}:${password}@server`, version: '7.0' },
        ...{ endpoints: '10.9.0.1:6379', read_only_endpoints: '10.9.0.2:6379,10.9.0.3:6379' },
        ...{ tls: true, tls_ca: '-----BEGIN one' },
      });
      expect(JSON.stringify(model.bag(relation, 'server'))).not.toContain(password);
    }
    await configure('server', { endpoint: '10.9.0.9:6379' });
    expect(heard().shop.endpoints).toBe('10.9.0.9:6379');
    await configure('server', { ca: '-----BEGIN two' });
    expect(heard().shop.tls_ca).toBe('-----BEGIN two');
  });
});

describe('object-storage-charmlib', () => {
  const chain = ['first\n', 'second\n'];

  test('answers our request, and changes its key', async () => {
    const { model, relation, configure } = await related(backups, { provides: { s3: 's3' } });
    expect(shown(model, 'backups/0')).toEqual({
      ...{ accessKey: 'python-access', secretKey: 'first-password', bucket: 'wanted' },
      ...{ endpoint: 'https://s3.example', uriStyle: 'path', caChain: chain },
    });
    expect(model.bag(relation, 'python')).not.toHaveProperty('secret-key');
    await configure('python', { password: 'second-password' });
    expect(shown(model, 'backups/0').secretKey).toBe('second-password');
  });

  test('takes our answer, and our new key', async () => {
    const { model, heard, relation, configure } = await related(store, { requires: { s3: 's3' } });
    expect(heard().storage).toEqual({
      ...{ 'access-key': 'our-access', 'secret-key': 'first-key', bucket: 'wanted', path: '/daily' },
      ...{ endpoint: 'https://s3.example', 'tls-ca-chain': chain },
    });
    expect(model.bag(relation, 'store')).not.toHaveProperty('secret-key');
    await configure('store', { key: 'second-key' });
    expect(heard().storage['secret-key']).toBe('second-key');
  });
});

test('cosl unpacks our dashboards, and names and labels rules as we do', async () => {
  const alerts = [{ name: 'Disk space', rules: [{ alert: 'Full', expr: 'free < 1', labels: { severity: 'page' } }] }];
  // The sizes lie around the format's padding and its chunks of 64 KiB.
  const dashboards = [0, 1, 2, 3, 65_523, 65_524, 65_525, 200_000].map((size) => ({ title: 'x'.repeat(size) }));
  dashboards.push({ title: 'Café ☕' });
  const model = new TestModel();
  model.deploy(observed({ alerts, dashboards, metrics: [{ port: 9100 }] }));
  model.deployStandIn('agent', { requires: { 'cos-agent': 'cos_agent' } });
  const relation = model.relate('observed', 'agent');
  await model.settle();

  const config = JSON.parse(model.bag(relation, 'observed/0').config);
  const [ours, health] = config.metrics_alert_rules.groups;
  const input = JSON.stringify({ dashboards: config.dashboards, alerts, labels: ours.rules[0].labels });
  const theirs = JSON.parse((await execa(python('interfaces/bin/python'), ['tests/peers/cos.py'], { input })).stdout);
  expect(theirs.dashboards).toEqual(dashboards);
  expect(ours).toEqual(theirs.groups[0]);
  const gist = ({ name, rules }) => [name, rules.map((rule) => ({ ...rule, annotations: undefined }))];
  expect(gist(health)).toEqual(gist(theirs.groups[1]));
});
