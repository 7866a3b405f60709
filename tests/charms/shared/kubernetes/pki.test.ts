import { beforeAll, describe, expect, test } from '@jest/globals';
import { createPrivateKey, X509Certificate } from 'node:crypto';
import {
  findCertificate,
  issueCertificates,
  readCertificates,
} from '../../../../charms/shared/kubernetes/certificates.js';
import {
  certifies,
  isPublicKey,
  isDue,
  issue,
  lifetimeOf,
  newAuthority,
  newKey,
  publicKeyOf,
} from '../../../../charms/shared/kubernetes/pki.js';
import { machineRecord } from '../../../../charms/shared/kubernetes/records.js';
import { MemoryMachine } from '../../../../lib/testing/index.js';

const DAY = 86_400_000;
const NOW = Date.UTC(2030, 0, 1);
const SERVER_AUTH = '1.3.6.1.5.5.7.3.1';
const server = (...names: string[]) => ({ commonName: 'system:node:a', names, usage: ['server'] as const });

let authority;
beforeAll(async () => {
  authority = await newAuthority('test-ca', NOW);
});

describe('a certificate', () => {
  test('is signed by the CA for the given key, names and use only', async () => {
    const key = newKey();
    const pem = await issue(authority, server('host-a', '10.0.0.7', 'fd00::7'), publicKeyOf(key), NOW);
    const [leaf, ca] = [new X509Certificate(pem), new X509Certificate(authority.certificate)];

    expect([ca.ca, leaf.ca]).toEqual([true, false]);
    expect(leaf.checkIssued(ca) && leaf.verify(ca.publicKey)).toBe(true);
    expect(leaf.checkPrivateKey(createPrivateKey(key))).toBe(true);
    expect([leaf.checkHost('host-a'), leaf.checkIP('10.0.0.7'), leaf.checkIP('fd00::7')]).not.toContain(undefined);
    expect(leaf.checkIP('127.0.0.1')).toBeUndefined();
    expect(leaf.keyUsage).toEqual([SERVER_AUTH]);
    expect(Date.parse(leaf.validFrom)).toBeLessThan(NOW);
    expect(lifetimeOf(pem).renewAt).toBe(NOW + 275 * DAY);
    expect([certifies(pem, publicKeyOf(key)), certifies(pem, publicKeyOf(newKey()))]).toEqual([true, false]);
  });

  test.each([
    ['ten years ahead', NOW + 3650 * DAY],
    ['at 1970', 0],
  ])('and a CA from a clock that is %s are valid today, and stay so for that clock', async (_, wrong) => {
    const ca = await newAuthority('test-ca', wrong);
    const { validFrom, validTo } = new X509Certificate(ca.certificate);
    expect([Date.parse(validFrom) < NOW, NOW < Date.parse(validTo)]).toEqual([true, true]);
    const lifetime = lifetimeOf(await issue(ca, server('a'), publicKeyOf(newKey()), wrong));
    expect([lifetime.validFrom < NOW, isDue(lifetime, wrong), isDue(lifetime, NOW)]).toEqual([
      true,
      false,
      wrong === 0,
    ]);
  });

  test('keeps a name that looks like several as one, so it cannot claim a group', async () => {
    const subject = { commonName: 'a, O=system:masters', names: [], usage: ['client'] as const };
    const pem = await issue(authority, subject, publicKeyOf(newKey()), NOW);
    expect({ ...new X509Certificate(pem).toLegacyObject().subject }).toEqual({ CN: 'a, O=system:masters' });
  });

  test('text that is no key or certificate is told apart', () => {
    expect([isPublicKey(publicKeyOf(newKey())), isPublicKey('bm8='), certifies('no', 'bm8=')]).toEqual([
      true,
      false,
      false,
    ]);
  });
});

describe("a unit's own certificates", () => {
  const order = (...names: string[]) => ({ authority, subject: server(...names) });
  const find = (machine, wanted) => findCertificate(readCertificates(machine), wanted);

  test('are issued once, and again for other names, while the earlier one stays for a rollback', async () => {
    const machine = new MemoryMachine();
    await issueCertificates(machine, [order('a')]);
    const first = find(machine, order('a')).certificate;
    await issueCertificates(machine, [order('a')]);
    expect(machine.effects).toHaveLength(1);

    await issueCertificates(machine, [order('a', 'b')]);
    expect(new X509Certificate(find(machine, order('a', 'b')).certificate).subjectAltName).toBe('DNS:a, DNS:b');
    expect(find(machine, order('a')).certificate).toBe(first);
    expect([...machine.files.values()].map(({ mode }) => mode)).toEqual([0o600]);
  });

  test('are renewed 90 days before they end', async () => {
    const machine = new MemoryMachine();
    await issueCertificates(machine, [order('a')]);
    const first = find(machine, order('a'));
    await machine.sleep(274 * DAY);
    expect(find(machine, order('a')).due).toBe(false);
    await machine.sleep(2 * DAY);
    expect(find(machine, order('a')).due).toBe(true);

    await issueCertificates(machine, [order('a')]);
    expect(find(machine, order('a'))).toMatchObject({ due: false, key: expect.not.stringContaining(first.key) });
  });
});

test('a damaged record reads as missing, and a newer one is refused', () => {
  const machine = new MemoryMachine();
  const record = machineRecord('example');
  record.write(machine, 'kept');
  expect(record.read(machine)).toBe('kept');

  const [file] = machine.files.values();
  file.content = '{"version":';
  expect(record.read(machine)).toBeUndefined();
  file.content = '{"version":2,"value":"later"}';
  expect(() => record.read(machine)).toThrow(/example\.json has format version 2/);
});
