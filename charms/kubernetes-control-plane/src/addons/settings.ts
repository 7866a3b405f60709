import { isIP } from 'node:net';
import { isStop, refuse, type SettingsInput, type Stop } from 'charmkit';
import { takesDefault } from '../../../shared/kube-node/editions.js';
import type { DnsProvider } from '../../../shared/kubernetes/addons/dns.js';
import { dnsAddressOf } from '../../../shared/kubernetes/service-range/ranges.js';
import type { ClusterSettings, NodeSettings } from '../../../shared/kube-node/settings.js';
import type { ControlPlane } from '../declaration.js';
import type { Facts } from '../facts.js';

type Resolver = ClusterSettings['dns'];
type Input = SettingsInput<ControlPlane, Facts>;

export interface AddonSettings extends Pick<ClusterSettings, 'dns' | 'externalCloud'> {
  builtInDns: Resolver & { provider: DnsProvider };
  /** From the `dns-provider` relation. Kubelets are given it in place of the built-in one. */
  outsideDns?: Resolver;
  /** These two are absent when off, so that an older cluster's settings keep their id. */
  metricsServer?: true;
  azureDisk?: true;
}

type Previous = (AddonSettings & Pick<NodeSettings, 'azure'>) | undefined;

/** Leaves room for a Service's name and namespace within the 253 characters of a DNS name. */
const MAX_DOMAIN_LENGTH = 120;
const DOMAIN_RULE = `a domain is up to ${MAX_DOMAIN_LENGTH} letters, digits and hyphens, in parts joined by dots`;

function cleanDomain(text: string): string | undefined {
  const domain = text.trim().toLowerCase().replace(/\.$/, '');
  if (domain.length > MAX_DOMAIN_LENGTH) return undefined;
  return domain.split('.').every((part) => /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(part)) ? domain : undefined;
}

function outsideDnsOf({ relations }: Input, previous: AddonSettings | undefined): Resolver | Stop | undefined {
  const [relation] = relations['dns-provider'];
  if (!relation) return undefined;
  const offer = relation.units.map(({ data }) => data).find((data) => data['sdn-ip'] && data.domain);
  if (!offer) return previous?.outsideDns;
  const [address, domain] = [offer['sdn-ip']?.trim() ?? '', cleanDomain(offer.domain ?? '')];
  const refusal = (key: keyof typeof offer, rule: string): Stop =>
    refuse({
      option: `${key} from ${relation.application}`,
      value: offer[key],
      rule,
      remedy: 'correct that charm, or remove the dns-provider relation',
    });
  if (!isIP(address)) return refusal('sdn-ip', 'a DNS server is given by its IP address');
  if (!domain) return refusal('domain', DOMAIN_RULE);
  if (Number(offer.port ?? 53) !== 53) return refusal('port', 'pods can ask a DNS server only on port 53');
  return { domain, address };
}

/** A cluster that has controllers of ours keeps them until the leader has seen those of the related charm at work. */
function isCloudExternal({ relations, appState }: Input, previous: Previous): boolean {
  const [relation] = relations['external-cloud-provider'];
  if (!relation) return false;
  return !previous?.azure || previous.externalCloud || appState.cloudHandedOverOn === relation.id;
}

function optionalAddons({ config, appState, facts }: Input): Pick<AddonSettings, 'metricsServer' | 'azureDisk'> {
  const founded = { edition: facts.clusterEdition };
  const heedsSwitch = takesDefault(founded, 'metrics-server') || appState.metricsSwitchedOff;
  const disk = config['azure-disk'];
  return {
    metricsServer: (config['enable-metrics'] && heedsSwitch) || undefined,
    azureDisk: (disk === 'auto' ? takesDefault(founded, 'azure-disk') : disk === 'true') || undefined,
  };
}

export function addonSettings(
  input: Input,
  serviceRanges: readonly string[],
  previous: Previous,
): AddonSettings | Stop {
  const { config, appState, facts } = input;
  const domain = cleanDomain(config.dns_domain);
  if (!domain) {
    const remedy = 'set one such as cluster.local';
    return refuse({ option: 'dns_domain', value: config.dns_domain, rule: DOMAIN_RULE, remedy });
  }
  const outsideDns = outsideDnsOf(input, previous);
  if (isStop(outsideDns)) return outsideDns;
  const provider = config['dns-provider'] === 'auto' ? 'core-dns' : config['dns-provider'];
  const known = appState.dnsAddress ?? facts.dnsAddress ?? previous?.builtInDns.address;
  const builtIn = { domain, address: provider === 'none' ? undefined : (known ?? serviceRanges.map(dnsAddressOf)[0]) };
  return {
    builtInDns: { ...builtIn, provider },
    outsideDns,
    dns: outsideDns ?? builtIn,
    externalCloud: isCloudExternal(input, previous),
    ...optionalAddons(input),
  };
}
