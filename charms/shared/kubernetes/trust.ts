// Checks on certificates that another charm has issued.
import { createPrivateKey, hash, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import type { MachineReader } from 'charmkit';
import type { KeyPair } from './pki.js';

const PEM = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

const MAX_REMEMBERED = 200;

/** OpenSSL takes a millisecond to parse one, and each round of a pass asks about the same few. */
function remembering<T>(parse: (pem: string) => T): (pem: string) => T {
  const known = new Map<string, T>();
  return (pem) => {
    if (known.size > MAX_REMEMBERED) known.clear();
    if (!known.has(pem)) known.set(pem, parse(pem));
    return known.get(pem) as T;
  };
}

const parseCertificate = remembering((pem) => new X509Certificate(pem));
const parseKey = remembering((pem) => createPrivateKey(pem));

/** None if any of them is damaged. */
function certificatesIn(text: string): X509Certificate[] {
  try {
    return (text.match(PEM) ?? []).map(parseCertificate);
  } catch {
    return [];
  }
}

/** Names a CA by its key, so that one whose certificate was extended is still the same. Undefined for other text. */
export function authorityId(ca: string | undefined): string | undefined {
  const [first] = certificatesIn(ca ?? '');
  return first && hash('sha256', first.publicKey.export({ type: 'spki', format: 'der' }));
}

/** Whether the key fits the certificate, and the CA signed that, directly or through those that follow it, in any order. */
export function isIssuedBy(ca: string, { certificate, key }: KeyPair): boolean {
  const chain = certificatesIn(certificate);
  try {
    if (!chain[0]?.checkPrivateKey(parseKey(key))) return false;
  } catch {
    return false;
  }
  const roots = certificatesIn(ca);
  // A set is iterated as it grows, and takes each certificate once.
  const path = new Set(chain.slice(0, 1));
  for (const link of path) {
    if (roots.some((root) => link.verify(root.publicKey))) return true;
    for (const issuer of chain) if (link.verify(issuer.publicKey)) path.add(issuer);
  }
  return false;
}

export function isInDate(certificate: string, now: number): boolean {
  const [leaf] = certificatesIn(certificate);
  return leaf !== undefined && Date.parse(leaf.validFrom) <= now && now <= Date.parse(leaf.validTo);
}

export function namesMissingFrom(certificate: string, names: readonly string[]): string[] {
  const [leaf] = certificatesIn(certificate);
  const listed = leaf?.subjectAltName?.toLowerCase().split(', ') ?? [];
  return names.filter((name) => !(isIP(name) ? leaf?.checkIP(name) : listed.includes(`dns:${name.toLowerCase()}`)));
}

/** Whether a client that dials this host would take the certificate, wildcards included. */
export function isValidFor(certificate: string, host: string): boolean {
  const [leaf] = certificatesIn(certificate);
  return Boolean(isIP(host) ? leaf?.checkIP(host) : leaf?.checkHost(host, { subject: 'never' }));
}

export function readPair(machine: MachineReader, certificatePath: string, keyPath: string): KeyPair | undefined {
  const [certificate, key] = [machine.readFile(certificatePath), machine.readFile(keyPath)];
  return certificate && key ? { certificate, key } : undefined;
}
