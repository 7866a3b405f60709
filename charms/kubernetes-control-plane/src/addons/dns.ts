import type { Stop } from 'charmkit';
import { retireDomain, stillSearched } from '../../../shared/kubernetes/addons/dns-domains.js';
import { convergeDns } from '../../../shared/kubernetes/addons/dns.js';
import { adminCluster, type ClusterIdentity } from '../identity.js';
import type { Settings } from '../settings.js';
import type { StepContext } from '../types.js';

export async function applyDns(
  context: StepContext,
  identity: ClusterIdentity,
  { builtInDns: { provider, domain, address }, imageRegistry }: Settings,
): Promise<Stop | undefined> {
  const { machine, appState } = context;
  const cluster = adminCluster(machine, identity);
  const { api } = cluster;
  const { dnsDomain = domain, formerDnsDomains = [] } = appState;
  const retired =
    dnsDomain === domain ? formerDnsDomains : await retireDomain(api, formerDnsDomains, dnsDomain, machine.now());
  const others = retired.filter(({ name }) => name !== domain);
  const former = await stillSearched(api, others, machine.now());
  context.setAppState({ dnsDomain: domain, formerDnsDomains: former.length > 0 ? former : undefined });
  return convergeDns(
    cluster,
    { provider, domain, address, formerDomains: former.map(({ name }) => name), registry: imageRegistry },
    (dnsAddress) => context.setAppState({ dnsAddress }),
  );
}
