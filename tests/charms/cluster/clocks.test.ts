import { expect, test } from '@jest/globals';
import { X509Certificate as Parsed, X509CertificateGenerator } from '@peculiar/x509';
import { createPrivateKey, webcrypto, X509Certificate } from 'node:crypto';
import { PATHS } from '../../../charms/shared/kubernetes/paths.js';
import { expectWhole, pass, plane } from './membership.js';
import { Cluster, CONTROL_PLANE, daemon, WORKER } from './support.js';

const DAY = 86_400_000;
const YEAR = 365 * DAY;
const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };

/** The units whose running kubelet shows a certificate that a machine with the right time would refuse. */
const outOfDate = (cluster: Cluster) =>
  cluster.nodes().filter((unit) => {
    const pem = cluster.model.machine(unit).process(daemon('kubelet')).readFile(PATHS.serverCertificate);
    const { validFrom, validTo } = new X509Certificate(pem);
    return cluster.model.now() < Date.parse(validFrom) || Date.parse(validTo) < cluster.model.now();
  });

test.each([
  ['the leader', 'ahead', 0, YEAR],
  ['another unit', 'ahead', 1, YEAR],
  ['the leader', 'back', 0, -2 * YEAR],
])('no certificate is out of date while the clock of %s jumps %s, or after', async (_who, _way, number, offset) => {
  const cluster = await Cluster.deployed({ planes: 2, workers: 1 });
  const machine = cluster.model.machine(plane(number));
  machine.clockOffsetMs = offset;
  await pass(cluster, 7);
  expect(outOfDate(cluster)).toEqual([]);
  machine.clockOffsetMs = 0;
  await pass(cluster, 7);
  await expectWhole(cluster);
  expect(outOfDate(cluster)).toEqual([]);
});

test('what a leader with a slow clock signed for a new worker is replaced once the clock is right', async () => {
  const cluster = await Cluster.deployed({ planes: 1, workers: 1 });
  const machine = cluster.model.machine(plane(0));
  machine.clockOffsetMs = -2 * YEAR;
  const added = cluster.model.addUnit(WORKER);
  await pass(cluster, 2);
  expect(outOfDate(cluster)).toEqual(added);
  machine.clockOffsetMs = 0;
  await pass(cluster, 7);
  expect(outOfDate(cluster)).toEqual([]);
});

test('a certificate that an earlier release signed a year early is replaced', async () => {
  const cluster = await Cluster.deployed({ planes: 1, workers: 1 });
  const { model } = cluster;
  const machine = model.machine(plane(0));
  const file = machine.files.get('/var/lib/charmkit-kubernetes/certificates.json');
  const record = JSON.parse(file.content);
  const served = record.value.find(({ certificate }) => certificate === machine.readFile(PATHS.serverCertificate));
  const { subject, issuer, publicKey, extensions } = new Parsed(served.certificate);
  const der = createPrivateKey(served.key).export({ type: 'pkcs8', format: 'der' });
  const signingKey = await webcrypto.subtle.importKey('pkcs8', der, ALGORITHM, false, ['sign']);
  const dates = { notBefore: new Date(model.now() + YEAR - DAY), notAfter: new Date(model.now() + 2 * YEAR) };
  const draft = { subject, issuer, publicKey, extensions, ...dates, signingKey, signingAlgorithm: ALGORITHM };
  const certificate = (await X509CertificateGenerator.create(draft, webcrypto)).toString('pem');
  Object.assign(served, { certificate, renewAt: served.renewAt + YEAR, validFrom: undefined });
  file.content = JSON.stringify(record);
  machine.files.get(PATHS.serverCertificate).content = certificate;
  model.reboot(plane(0));
  expect(outOfDate(cluster)).toEqual([plane(0)]);

  await pass(cluster, 2);
  expect(outOfDate(cluster)).toEqual([]);
  await model.checkIdempotent();
});

test('the old addresses of a move that a fast clock dated can still be released', async () => {
  const cluster = await Cluster.deployed({ planes: 1, workers: 1, channel: '1.33/stable' });
  const { model, kubernetes } = cluster;
  const migrate = (params) => model.run(plane(0), 'migrate-service-cidr', params);
  await cluster.change(CONTROL_PLANE, { 'service-cidr': '10.96.0.0/24' });
  model.machine(plane(0)).clockOffsetMs = 30 * DAY;
  await migrate({ confirm: true });
  await model.settle();
  model.machine(plane(0)).clockOffsetMs = 0;
  await migrate({});

  model.advance(5);
  kubernetes.store.put({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'younger', namespace: 'default' } });
  expect((await migrate({})).results['pods-from-before']).not.toContain('younger');
});
