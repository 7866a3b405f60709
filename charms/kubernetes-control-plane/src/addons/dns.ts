import type { Context, Stop } from 'charmkit';
import { retireDomain, stillSearched } from '../../../shared/kubernetes/addons/dns-domains.js';
import { convergeDns, DNS_SERVICE } from '../../../shared/kubernetes/addons/dns.js';
import type { ControlPlane } from '../declaration.js';
import { adminApi, type ClusterIdentity } from '../identity.js';
import type { Settings } from '../settings.js';
import type { StepContext } from '../types.js';

/** The address of a DNS Service that was there before this charm. Once the leader has recorded it, nobody asks. */
export async function observeDnsAddress(
  { appState, config, machine }: Context<ControlPlane>,
  identity: ClusterIdentity | undefined,
): Promise<string | undefined> {
  if (!identity || appState.dnsAddress !== undefined || config['dns-provider'] === 'none') return undefined;
  const service = await adminApi(machine, identity).get<{ spec: { clusterIP?: string } }>(DNS_SERVICE);
  return service.ok ? service.value?.spec.clusterIP : undefined;
}

export async function applyDns(
  context: StepContext,
  identity: ClusterIdentity,
  { builtInDns: { provider, domain, address }, imageRegistry }: Settings,
): Promise<Stop | undefined> {
  const { machine, appState } = context;
  const api = adminApi(machine, identity);
  const { dnsDomain = domain, formerDnsDomains = [] } = appState;
  const retired = dnsDomain === domain ? formerDnsDomains : retireDomain(formerDnsDomains, dnsDomain, machine.now());
  const others = retired.filter(({ name }) => name !== domain);
  const former = await stillSearched(api, others, machine.now());
  context.setAppState({ dnsDomain: domain, formerDnsDomains: former.length > 0 ? former : undefined });
  return convergeDns(
    { api, clock: machine },
    { provider, domain, address, formerDomains: former.map(({ name }) => name), registry: imageRegistry },
    (dnsAddress) => context.setAppState({ dnsAddress }),
  );
}
