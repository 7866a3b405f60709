// Judges a provider's answer before a service is restarted with it.
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';

export interface Answer {
  certificate: string;
  ca: string;
  chain?: string[] | null;
}

export interface CheckedCertificate {
  /** With the intermediate ones after it, as a server sends them. */
  certificate: string;
  ca: string;
  validFrom: number;
  validTo: number;
}

const MAX_CHAIN = 16;

function parseAll(text: string): X509Certificate[] {
  const blocks = text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  return blocks.slice(0, MAX_CHAIN).map((block) => new X509Certificate(block.replace(/\s*\n\s*/g, '\n')));
}

const isIssuedBy = (child: X509Certificate, parent: X509Certificate): boolean =>
  child.checkIssued(parent) && child.verify(parent.publicKey);

/** From a certificate up to its root, as far as these go. Providers list a chain in either order. */
function pathFrom(certificate: X509Certificate, others: readonly X509Certificate[]): X509Certificate[] {
  const rest = others.filter((each) => !each.raw.equals(certificate.raw));
  const parent = rest.find((each) => isIssuedBy(certificate, each));
  return [certificate, ...(parent ? pathFrom(parent, rest) : [])];
}

function covers(certificate: X509Certificate, name: string): boolean {
  const match = isIP(name) ? certificate.checkIP(name) : certificate.checkHost(name.replace('*', 'any'));
  return match !== undefined;
}

const pemOf = (certificates: readonly X509Certificate[]): string => [...new Set(certificates.map(String))].join('');

/** Gives the texts for the files, or else what is wrong with the certificate. */
export function checkAnswer(answer: Answer, key: string, names: readonly string[]): CheckedCertificate | string {
  let given: Record<'own' | 'trusted' | 'chain', X509Certificate[]>;
  try {
    const chain = parseAll((answer.chain ?? []).join('\n'));
    given = { own: parseAll(answer.certificate), trusted: parseAll(answer.ca), chain };
  } catch {
    return 'cannot be read';
  }
  const { own, trusted, chain } = given;
  const [leaf] = own;
  if (!leaf) return 'cannot be read';
  if (!leaf.checkPrivateKey(createPrivateKey(key))) return 'is for another key';
  const lacking = names.filter((name) => !covers(leaf, name));
  if (lacking.length > 0) return `lacks the name ${lacking.join(', ')}`;

  const path = pathFrom(leaf, [...trusted, ...own, ...chain]);
  if (!path.some(({ raw }) => trusted.some((each) => each.raw.equals(raw)))) return 'was not signed by its CA';
  // A provider may name an intermediate as its CA, but OpenSSL trusts only a chain that ends in a root.
  const roots = path.filter((each) => isIssuedBy(each, each));
  return {
    certificate: pemOf(path.filter((each) => each === leaf || !roots.includes(each))),
    ca: pemOf([...trusted, ...roots]),
    validFrom: Date.parse(leaf.validFrom),
    validTo: Math.min(...path.map(({ validTo }) => Date.parse(validTo))),
  };
}
