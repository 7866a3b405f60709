import ipaddr from 'ipaddr.js';

function exempts(entry: string, host: string): boolean {
  if (entry === '*') return true;
  if (ipaddr.IPv4.isValidCIDR(entry)) {
    return ipaddr.IPv4.isValid(host) && ipaddr.IPv4.parse(host).match(ipaddr.IPv4.parseCIDR(entry));
  }
  const domain = entry.replace(/^\*?\./, '').replace(/:\d+$/, '');
  return host === domain || host.endsWith(`.${domain}`);
}

/** The proxy for an HTTPS request to a host. Juju's no-proxy list holds names, domains and address ranges. */
export function proxyFor(host: string, { https, noProxy }: { https: string; noProxy: string }): string | undefined {
  const entries = noProxy
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  if (https === '' || entries.some((entry) => exempts(entry, host))) return undefined;
  return https.includes('://') ? https : `http://${https}`;
}
