// Who accepts whose certificate. Only the signature is checked: no name, date or purpose.
// The programs read their CAs as they start, and their own certificates for each connection.
import { X509Certificate } from 'node:crypto';
import type { HttpRequest } from 'charmkit';
import { reply, type Host } from './host.js';

const PEM = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;
const MEMBER = { ca: '/etc/etcd/ca.crt', certificate: '/etc/etcd/member.crt' };

export const UNTRUSTED = reply(0, 'unable to verify the first certificate');

function isSigned(cas: string, chain: string): boolean {
  const [roots, links] = [cas, chain].map((text) => (text.match(PEM) ?? []).map((pem) => new X509Certificate(pem)));
  return links?.some((link) => roots?.some((root) => link.verify(root.publicKey))) ?? false;
}

export class SimulatedTls {
  private readonly verdicts = new Map<string, Map<string, boolean>>();
  private readonly memberCas = new Map<Host, string | undefined>();

  /** A side that has no CA, or no certificate to show, is not judged. */
  trusts(cas: string | undefined, certificate: string | undefined): boolean {
    if (!cas || !certificate) return true;
    const verdicts = this.verdicts.get(cas) ?? new Map<string, boolean>();
    if (!verdicts.has(certificate)) this.verdicts.set(cas, verdicts.set(certificate, isSigned(cas, certificate)));
    return verdicts.get(certificate) === true;
  }

  memberStarted(host: Host): void {
    this.memberCas.set(host, host.readFile(MEMBER.ca));
  }

  /** Whether the etcd member on this machine and its client accept each other. */
  memberAdmits(host: Host, { ca, cert }: HttpRequest['tls'] = {}): boolean {
    return this.trusts(ca, host.readFile(MEMBER.certificate)) && this.trusts(this.memberCas.get(host), cert);
  }

  /** Whether certificates keep this machine's member from a majority of the voters. */
  isCutOff(host: Host, voters: number): boolean {
    const own = { ca: this.memberCas.get(host), cert: host.readFile(MEMBER.certificate) };
    const strangers = [...this.memberCas.keys()].filter((other) => !this.memberAdmits(other, own));
    if (strangers.length === 0) return false;
    const running = [...this.memberCas.keys()].filter((other) => other.isRunning('etcd'));
    const reached = running.filter((other) => !strangers.includes(other));
    return reached.length < running.length && reached.length <= voters / 2;
  }
}
