// The certificates that a unit issues to itself. Each is kept under the hash of what was asked for, so that the last
// good settings still find theirs after newer settings have asked for other names.
import { digest, type Machine, type MachineReader } from 'charmkit';
import { isDue, issue, lifetimeOf, newKey, publicKeyOf, signingTime } from './pki.js';
import type { KeyPair, Lifetime, Subject } from './pki.js';
import { machineRecord } from './records.js';

const KEPT = 24;

export interface CertificateOrder {
  authority: KeyPair;
  subject: Subject;
}

interface Issued extends KeyPair, Lifetime {
  id: string;
}

export type CertificateStore = readonly (Issued & { due: boolean })[];

const record = machineRecord<Issued[]>('certificates');
const idOf = ({ authority, subject }: CertificateOrder): string => digest([authority.certificate, subject]);

export function readCertificates(machine: MachineReader): CertificateStore {
  return (record.read(machine) ?? []).map((issued) => ({ ...issued, due: isDue(issued, machine.now()) }));
}

export function findCertificate(
  store: CertificateStore,
  order: CertificateOrder,
): CertificateStore[number] | undefined {
  const wanted = idOf(order);
  return store.find(({ id }) => id === wanted);
}

/** Changes whenever `issueCertificates` has something new to do. */
export function certificateWork(store: CertificateStore, orders: readonly CertificateOrder[]): unknown {
  return orders.map((order) => {
    const found = findCertificate(store, order);
    return [idOf(order), found?.renewAt, found?.due];
  });
}

/** Issues those that are missing, near their end or not valid yet. */
export async function issueCertificates(machine: Machine, orders: readonly CertificateOrder[]): Promise<void> {
  const store = readCertificates(machine);
  const fresh = new Map<string, Issued>();
  for (const order of orders) {
    const id = idOf(order);
    const found = findCertificate(store, order);
    if (fresh.has(id) || found?.due === false) continue;
    const key = newKey();
    const certificate = await issue(
      order.authority,
      order.subject,
      publicKeyOf(key),
      signingTime(machine.now(), found),
    );
    fresh.set(id, { id, key, certificate, ...lifetimeOf(certificate) });
  }
  if (fresh.size === 0) return;
  const ordered = new Set(orders.map(idOf));
  const older = (record.read(machine) ?? []).filter(({ id }) => !fresh.has(id));
  const inUse = older.filter(({ id }) => ordered.has(id));
  const unused = older.filter(({ id }) => !ordered.has(id));
  record.write(machine, [...fresh.values(), ...inUse, ...unused].slice(0, KEPT));
}
