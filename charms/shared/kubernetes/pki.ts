import {
  createPrivateKey,
  createPublicKey,
  generateKeyPairSync,
  randomBytes,
  webcrypto,
  X509Certificate,
} from 'node:crypto';
import { isIP } from 'node:net';

const DAY = 86_400_000;
const AUTHORITY_DAYS = 20 * 365;
const CERTIFICATE_DAYS = 365;
const RENEWAL_DAYS = 90;
/**
 * Every certificate is valid from this date, whatever the signer's clock says. One from a clock that runs ahead would
 * otherwise be refused by every other machine.
 */
const VALID_FROM = Date.UTC(2024, 0, 1);
const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };

/** Both are PEM. */
export interface KeyPair {
  certificate: string;
  key: string;
}

export interface Subject {
  commonName: string;
  /** Host names and addresses. */
  names: readonly string[];
  usage: readonly ('server' | 'client')[];
}

export function newKey(): string {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: ALGORITHM.namedCurve });
  return privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
}

/** RSA, since not every party that checks service account tokens takes another kind. */
export function newServiceAccountKey(): string {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  return privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
}

/** In base64: SubjectPublicKeyInfo, DER. */
export function publicKeyOf(key: string): string {
  return createPublicKey(key).export({ type: 'spki', format: 'der' }).toString('base64');
}

export function isPublicKey(text: string): boolean {
  try {
    return (
      createPublicKey({ key: Buffer.from(text, 'base64'), format: 'der', type: 'spki' }).asymmetricKeyType === 'ec'
    );
  } catch {
    return false;
  }
}

export function certifies(certificate: string, publicKey: string): boolean {
  // The key stands in the certificate byte for byte, and parsing X.509 would be a tenth of a worker's hook.
  const [, body = ''] = /-----BEGIN CERTIFICATE-----([^-]+)-----END/.exec(certificate) ?? [];
  return publicKey !== '' && Buffer.from(body, 'base64').includes(Buffer.from(publicKey, 'base64'));
}

/** In milliseconds since 1970. It is stored beside a certificate, which is slow to parse. */
export interface Lifetime {
  renewAt: number;
  /** Absent from the records of earlier releases, whose certificates are valid from a day before they were signed. */
  validFrom?: number;
}

export function lifetimeOf(certificate: string): Lifetime {
  const { validFrom, validTo } = new X509Certificate(certificate);
  return { renewAt: Date.parse(validTo) - RENEWAL_DAYS * DAY, validFrom: Date.parse(validFrom) };
}

const signedAt = ({ renewAt }: Lifetime): number => renewAt - (CERTIFICATE_DAYS - RENEWAL_DAYS) * DAY;

/** Whether a certificate is near its end, or not valid yet. */
export function isDue(lifetime: Lifetime, now: number): boolean {
  const { renewAt, validFrom = signedAt(lifetime) - DAY } = lifetime;
  return renewAt <= now || validFrom > Math.max(now, VALID_FROM);
}

/** The time to sign with. A replacement ends no sooner than what it replaces, in case this clock is the wrong one. */
export const signingTime = (now: number, replaced: Lifetime | undefined): number =>
  Math.max(now, replaced ? signedAt(replaced) : now);

type X509 = typeof import('@peculiar/x509');
type Draft = { subject: string; publicKey: string; days: number; extensions: InstanceType<X509['Extension']>[] };

async function sign(
  describe: (x509: X509) => Draft,
  issuer: { key: string; certificate?: string },
  now: number,
): Promise<string> {
  const x509 = await import('@peculiar/x509');
  const crypto = webcrypto as Parameters<typeof x509.X509CertificateGenerator.create>[1];
  const { subject, publicKey, days, extensions } = describe(x509);
  const subjectKey = new x509.PublicKey(publicKey);
  const issuerKey = createPrivateKey(issuer.key).export({ type: 'pkcs8', format: 'der' });
  const parent = issuer.certificate === undefined ? undefined : new x509.X509Certificate(issuer.certificate);
  const name = [{ CN: [subject] }];
  const certificate = await x509.X509CertificateGenerator.create(
    {
      serialNumber: `01${randomBytes(15).toString('hex')}`,
      subject: name,
      issuer: parent?.subjectName ?? name,
      notBefore: new Date(VALID_FROM),
      notAfter: new Date(Math.max(now, VALID_FROM) + days * DAY),
      publicKey: subjectKey,
      signingKey: await webcrypto.subtle.importKey('pkcs8', issuerKey, ALGORITHM, false, ['sign']),
      signingAlgorithm: ALGORITHM,
      extensions: [
        ...extensions,
        await x509.SubjectKeyIdentifierExtension.create(subjectKey, false, crypto),
        await x509.AuthorityKeyIdentifierExtension.create(parent?.publicKey ?? subjectKey, false, crypto),
      ],
    },
    crypto,
  );
  return `${certificate.toString('pem')}\n`;
}

export async function newAuthority(commonName: string, now: number): Promise<KeyPair> {
  const key = newKey();
  const describe = (x509: X509): Draft => ({
    subject: commonName,
    publicKey: publicKeyOf(key),
    days: AUTHORITY_DAYS,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
    ],
  });
  return { key, certificate: await sign(describe, { key }, now) };
}

export function issue(authority: KeyPair, subject: Subject, publicKey: string, now: number): Promise<string> {
  const describe = (x509: X509): Draft => {
    const purposes = { server: x509.ExtendedKeyUsage.serverAuth, client: x509.ExtendedKeyUsage.clientAuth };
    const names = subject.names.map((value) => ({ type: isIP(value) ? ('ip' as const) : ('dns' as const), value }));
    return {
      subject: subject.commonName,
      publicKey,
      days: CERTIFICATE_DAYS,
      extensions: [
        new x509.BasicConstraintsExtension(false, undefined, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension(subject.usage.map((usage) => purposes[usage])),
        ...(names.length > 0 ? [new x509.SubjectAlternativeNameExtension(names)] : []),
      ],
    };
  };
  return sign(describe, authority, now);
}
