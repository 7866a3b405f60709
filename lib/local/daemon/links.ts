import type { Link } from '../../model/index.js';

interface Device {
  ifname: string;
  address?: string;
  addr_info?: { family: string; local: string; prefixlen: number; scope: string }[];
}

/** From what `ip -json address` prints, the IPv4 addresses. In the order of Juju, which compares the addresses as text. */
export function linksIn(json: string): Link[] {
  return (JSON.parse(json) as Device[])
    .flatMap(({ ifname: name, address: mac, addr_info: addresses = [] }) =>
      addresses
        .filter(({ family, scope }) => family === 'inet' && scope === 'global')
        .map(({ local, prefixlen }) => ({ name, mac, cidr: `${local}/${prefixlen}` })),
    )
    .sort((a, b) => (a.cidr < b.cidr ? -1 : 1));
}
