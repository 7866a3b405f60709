import { expect, test } from '@jest/globals';
import { TestModel } from 'charmkit/testing';
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { newAuthority, newRequest, readRequest, sign } from '../../lib/interfaces/signing.js';
import { authority, served, site } from './charms.js';

const DAY = 86_400;

async function wait(model: TestModel, seconds: number): Promise<void> {
  model.advance(seconds);
  model.updateStatus();
  await model.settle();
}

/** A site, and a provider whose answers the test makes. */
async function withProvider() {
  const model = new TestModel();
  model.deploy(site);
  const provider = model.deployStandIn('ca', { provides: { certificates: 'tls-certificates' } });
  const relation = model.relate('site', 'ca');
  await model.settle();
  const signer = await newAuthority('ca', model.now());
  const csr = () =>
    JSON.parse(model.bag(relation, 'site/0').certificate_signing_requests)[0].certificate_signing_request;
  const issue = async ({ request = csr(), by = signer, now = model.now() } = {}) =>
    sign(await readRequest(request), by, { now, days: 30 });
  async function answer(changes = {}) {
    const entry = {
      certificate_signing_request: csr(),
      certificate: await issue(),
      ca: signer.certificate,
      ...changes,
    };
    provider.setAppData(relation, { certificates: JSON.stringify([entry]) });
    await model.settle();
  }
  return { model, provider, relation, signer, csr, issue, answer };
}

test('units renew with new keys, and trust the former CA for a day after a move to another', async () => {
  const model = new TestModel();
  model.deploy(site, { units: 2 });
  model.deploy(authority);
  const relation = model.relate('site', 'authority');
  await model.settle();
  const first = served(model);
  expect(model.machine('site/0').fileMode('/etc/tls/key.pem')).toBe(0o600);
  expect(JSON.stringify(model.relations())).not.toContain('PRIVATE');
  await model.checkIdempotent();

  await wait(model, 59 * DAY);
  expect(served(model)).toEqual(first);
  await wait(model, 2 * DAY);
  const second = served(model);
  expect(second.key).not.toBe(first.key);
  expect(new X509Certificate(second.certificate).checkPrivateKey(createPrivateKey(second.key))).toBe(true);
  expect(JSON.parse(model.bag(relation, 'authority').certificates)).toHaveLength(2);

  model.removeRelation('site', 'authority');
  await model.settle();
  expect(model.machine('site/0').readFile('/var/lib/charmkit/site-0/certificates.tls.json')).not.toContain('PRIVATE');
  model.deploy(authority, { name: 'other' });
  model.relate('site', 'other');
  await model.settle();
  expect(served(model).ca.match(/BEGIN/g)).toHaveLength(2);
  expect(served(model).ca).toContain(first.ca);
  await wait(model, DAY + 60);
  expect(served(model).ca).not.toContain(first.ca);
});

test('a bad answer is named in the status, and the last good certificate keeps serving', async () => {
  const { model, provider, relation, issue, answer } = await withProvider();
  expect(model.status('site/0')).toBe('waiting: waiting for a certificate from ca');
  await answer();
  const good = served(model);
  expect(good.certificate).toContain('BEGIN');

  const stranger = await newAuthority('ca', model.now());
  const faults = {
    'cannot be read': '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----',
    'is for another key': await issue({ request: (await newRequest('site', ['site.example'])).csr }),
    'was not signed by its CA': await issue({ by: stranger }),
    'has expired': await issue({ now: model.now() - 31 * DAY * 1000 }),
    'is not valid before': await issue({ now: model.now() + 3 * DAY * 1000 }),
  };
  for (const [fault, certificate] of Object.entries(faults)) {
    await answer({ certificate });
    expect(model.status('site/0')).toContain(`blocked: the certificate from ca ${fault}`);
    expect(served(model)).toEqual(good);
  }
  provider.setAppData(relation, { certificates: '[7]' });
  await model.settle();
  expect(model.status('site/0')).toContain('blocked: certificates from ca is invalid');
  expect(served(model)).toEqual(good);
});

test('an answer with CRLF, stray spaces and its chain root first gives the same files', async () => {
  const { model, signer, csr, issue, answer } = await withProvider();
  const certificate = await issue();
  const untidy = (pem: string) => ` ${pem.replaceAll('\n', ' \r\n  ')}\r\n`;
  await answer({
    ...{ certificate_signing_request: untidy(csr()), certificate: untidy(certificate), ca: untidy(signer.certificate) },
    chain: [signer.certificate, certificate],
  });
  expect(served(model)).toMatchObject({ certificate: `${certificate}\n`, ca: `${signer.certificate}\n` });
});

test('the old key serves while a new name or a renewal goes unanswered, and the unit says when it has expired', async () => {
  const { model, csr, answer } = await withProvider();
  await answer();
  const [good, asked] = [served(model), csr()];
  model.config('site', { host: 'two words' });
  await model.settle();
  expect(model.status('site/0')).toContain('blocked: a certificate cannot have the name "two words"');
  model.config('site', { host: ' SITE.example. ' });
  await model.settle();
  expect(csr()).toBe(asked);

  model.config('site', { host: '*.bücher.example' });
  await wait(model, 31 * DAY);
  expect(served(model)).toEqual(good);
  expect(model.status('site/0')).toContain('blocked: the certificate has expired');
  await answer();
  expect(new X509Certificate(served(model).certificate).checkHost('a.xn--bcher-kva.example')).toBeDefined();
  expect(model.status('site/0')).toMatch(/^active/);
});

test('the authority names a request that it cannot read, and signs the others', async () => {
  const model = new TestModel();
  model.deploy(authority);
  const client = model.deployStandIn('client', { requires: { certificates: 'tls-certificates' } });
  const relation = model.relate('authority', 'client');
  await model.settle();
  const { csr } = await newRequest('client', ['client.example']);
  const forged = csr.replace(/(.)(.{10}\n[^\n]*\n-----END)/, (_, one, rest) => (one === 'A' ? 'B' : 'A') + rest);
  const requests = ['nonsense', forged, csr].map((each) => ({ certificate_signing_request: each, ca: null }));
  client.setUnitData(relation, { certificate_signing_requests: JSON.stringify(requests) });
  await model.settle();
  expect(model.status('authority/0')).toContain('blocked: a signing request from client/0 cannot be read');
  expect(JSON.parse(model.bag(relation, 'authority').certificates)).toMatchObject([
    { certificate_signing_request: csr },
  ]);
});

test('a unit asks again if its answer ran out while its machine was off', async () => {
  const { model, csr, answer } = await withProvider();
  const asked = csr();
  model.powerOff('site/0');
  await answer();
  model.advance(31 * DAY);
  model.powerOn('site/0');
  await model.settle();
  expect(csr()).not.toBe(asked);
  await answer();
  expect(model.status('site/0')).toMatch(/^active/);
});
