// Makes keys, signing requests and certificates. Its library is slow to load, so import this module only on demand.
import { createPrivateKey, generateKeyPairSync, randomBytes, webcrypto, type KeyObject } from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';

const DAY = 86_400_000;
const AUTHORITY_DAYS = 20 * 365;
/** A certificate is valid from an hour ago, for machines whose clocks are behind the signer's. */
const BACKDATING = 3_600_000;
/** RSA, since not every provider signs another kind of key. */
const ALGORITHM = { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' };
const SUBJECT_ALTERNATIVE_NAME = '2.5.29.17';

const crypto = webcrypto as Parameters<typeof x509.X509CertificateGenerator.create>[1];

/** Both are PEM. */
export type Authority = Record<'certificate' | 'key', string>;

const signingKeyOf = (key: KeyObject): Promise<webcrypto.CryptoKey> =>
  webcrypto.subtle.importKey('pkcs8', key.export({ type: 'pkcs8', format: 'der' }), ALGORITHM, false, ['sign']);

async function newKeys(): Promise<{ key: string; keys: webcrypto.CryptoKeyPair }> {
  const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const spki = publicKey.export({ type: 'spki', format: 'der' });
  return {
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
    keys: {
      privateKey: await signingKeyOf(privateKey),
      publicKey: await webcrypto.subtle.importKey('spki', spki, ALGORITHM, true, ['verify']),
    },
  };
}

const lifetime = (now: number, days: number): { serialNumber: string; notBefore: Date; notAfter: Date } => ({
  serialNumber: `01${randomBytes(15).toString('hex')}`,
  notBefore: new Date(now - BACKDATING),
  notAfter: new Date(now + days * DAY),
});

export async function newRequest(commonName: string, names: readonly string[]): Promise<{ key: string; csr: string }> {
  const { key, keys } = await newKeys();
  const typed = names.map((value) => ({ type: isIP(value) ? ('ip' as const) : ('dns' as const), value }));
  const extensions = [new x509.SubjectAlternativeNameExtension(typed)];
  const request = await x509.Pkcs10CertificateRequestGenerator.create(
    { name: [{ CN: [commonName] }], keys, signingAlgorithm: ALGORITHM, extensions },
    crypto,
  );
  return { key, csr: request.toString('pem') };
}

export async function newAuthority(commonName: string, now: number): Promise<Authority> {
  const { key, keys } = await newKeys();
  const extensions = [
    new x509.BasicConstraintsExtension(true, 0, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
    await x509.SubjectKeyIdentifierExtension.create(keys.publicKey, false, crypto),
  ];
  const certificate = await x509.X509CertificateGenerator.createSelfSigned(
    { ...lifetime(now, AUTHORITY_DAYS), name: [{ CN: [commonName] }], keys, signingAlgorithm: ALGORITHM, extensions },
    crypto,
  );
  return { key, certificate: certificate.toString('pem') };
}

/** Undefined if it is no request, or was not signed with its own key. */
export async function readRequest(csr: string): Promise<x509.Pkcs10CertificateRequest | undefined> {
  try {
    const request = new x509.Pkcs10CertificateRequest(csr.trim());
    return (await request.verify(crypto)) ? request : undefined;
  } catch {
    return undefined;
  }
}

/** Gives a certificate for a server or a client. Of the request's extensions, only its names are taken. */
export async function sign(
  request: x509.Pkcs10CertificateRequest,
  authority: Authority,
  { now, days }: { now: number; days: number },
): Promise<string> {
  const issuer = new x509.X509Certificate(authority.certificate);
  const names = request.getExtension(SUBJECT_ALTERNATIVE_NAME);
  const { digitalSignature, keyEncipherment } = x509.KeyUsageFlags;
  const isRsa = request.publicKey.algorithm.name.startsWith('RSA');
  const certificate = await x509.X509CertificateGenerator.create(
    {
      ...lifetime(now, days),
      subject: request.subjectName,
      issuer: issuer.subjectName,
      publicKey: request.publicKey,
      signingKey: await signingKeyOf(createPrivateKey(authority.key)),
      signingAlgorithm: ALGORITHM,
      extensions: [
        new x509.BasicConstraintsExtension(false, undefined, true),
        new x509.KeyUsagesExtension(isRsa ? digitalSignature | keyEncipherment : digitalSignature, true),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth, x509.ExtendedKeyUsage.clientAuth]),
        await x509.SubjectKeyIdentifierExtension.create(request.publicKey, false, crypto),
        await x509.AuthorityKeyIdentifierExtension.create(issuer.publicKey, false, crypto),
        // RFC 5280 wants the names marked critical where there is no subject.
        ...(names ? [new x509.Extension(names.type, request.subject === '', names.value)] : []),
      ],
    },
    crypto,
  );
  return certificate.toString('pem');
}
