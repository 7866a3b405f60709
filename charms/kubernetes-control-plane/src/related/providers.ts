// Where the CA and etcd come from. The leader records the choice as soon as both are available, and it cannot change
// afterwards.
import { refuse, type Config, type Context, type Stop } from 'charmkit';
import { API_CLIENT_NAME } from '../../../shared/kubernetes/components/api-server.js';
import { PATHS } from '../../../shared/kubernetes/paths.js';
import { authorityId } from '../../../shared/kubernetes/trust.js';
import { observeAuthority, type AuthorityFacts } from '../../../shared/kube-node/related/certificates.js';
import type { Provider } from '../../../shared/kube-node/related/declaration.js';
import type { RelatedFacts } from '../../../shared/kube-node/related/facts.js';
import { notUsed } from '../../../shared/kube-node/related/messages.js';
import type { ControlPlane } from '../declaration.js';
import type { ClusterIdentity } from '../identity.js';
import { observeRelatedEtcd, type RelatedEtcdFacts } from './etcd.js';

export interface ProviderFacts {
  ca: Provider;
  etcd: Provider;
  /** The choice can no longer change. */
  fixed: boolean;
  /** Each is there only when its provider is the related one. */
  authority?: AuthorityFacts;
  store?: RelatedEtcdFacts;
  /** About relations that a built-in provider leaves idle. */
  idle: string[];
  /** Ubuntu 22.04 has etcd 3.3, whose members cannot join as learners. */
  etcdIsTooOld: boolean;
}

/**
 * A bundle makes its relations before its units, but a unit enters them only after `install`. Juju's goal state has
 * them from the start, so nothing built in is installed or fixed in the meantime.
 * https://github.com/juju/juju/blob/3.6/apiserver/facades/agent/uniter/uniter.go
 */
export function expectedEndpoints(context: Context<ControlPlane>): string[] {
  if (context.machine.fileMode(PATHS.kubeletConfig) !== undefined) return [];
  const { relations } = context.goalState();
  const isLive = (goals: (typeof relations)[string]): boolean =>
    Object.entries(goals).some(([name, { status }]) => !name.includes('/') && status !== 'broken');
  return Object.entries(relations).flatMap(([endpoint, goals]) => (isLive(goals) ? endpoint : []));
}

export function observeProviders(context: Context<ControlPlane>, related: RelatedFacts): ProviderFacts {
  const { config, machine, unit } = context;
  const recorded = context.appState.providers;
  function choose(what: 'ca' | 'etcd', endpoint: 'certificates' | 'etcd'): Provider {
    if (recorded) return recorded[what];
    if (related.inherited) return 'related';
    const chosen = config[`${what}-provider`];
    if (chosen !== 'auto') return chosen;
    return related.expected.includes(endpoint) || context.relations[endpoint].length > 0 ? 'related' : 'built-in';
  }
  const [ca, etcd] = [choose('ca', 'certificates'), choose('etcd', 'etcd')];
  const [caRelation, etcdRelation] = [related.certificates, context.relations.etcd[0]];
  const trusted = recorded?.authority ?? (related.inherited ? authorityId(machine.readFile(PATHS.ca)) : undefined);
  const idle = (provider: Provider, subject: string, endpoint: string, other?: string): string[] =>
    provider === 'built-in' && other ? [notUsed(subject, unit.application, endpoint, other)] : [];
  return {
    ca,
    etcd,
    fixed: recorded !== undefined || related.inherited,
    authority: ca === 'related' ? observeAuthority(context, caRelation, trusted, API_CLIENT_NAME) : undefined,
    store: etcd === 'related' ? observeRelatedEtcd(context, etcdRelation) : undefined,
    etcdIsTooOld: etcd === 'built-in' && /^VERSION_ID="22\.04"$/m.test(machine.readFile('/etc/os-release') ?? ''),
    idle: [
      ...idle(ca, "this cluster's CA", 'certificates', caRelation?.application),
      ...idle(etcd, "this cluster's etcd", 'etcd', etcdRelation?.application),
    ],
  };
}

/** No unit has an identity before the choice is fixed. */
export function withAuthority(
  identity: ClusterIdentity | undefined,
  { fixed, authority }: ProviderFacts,
): ClusterIdentity | undefined {
  if (!identity || !fixed) return undefined;
  if (!authority) return identity;
  return authority.ca === undefined ? undefined : { ...identity, ca: { certificate: authority.ca, key: '' } };
}

const WHY_FIXED = {
  ca: (provider: Provider) => `every Node, pod and kubeconfig of this cluster trusts the ${provider} CA`,
  etcd: (provider: Provider) => `this cluster's data is in the ${provider} etcd`,
};

export function refuseProviders(config: Config<ControlPlane>, facts: ProviderFacts): Stop | undefined {
  if (facts.etcdIsTooOld) {
    const remedy = 'deploy with --base ubuntu@24.04, or set etcd-provider=related and relate etcd';
    return refuse({
      option: 'etcd-provider',
      value: config['etcd-provider'],
      rule: "Ubuntu 22.04's own etcd is too old",
      remedy,
    });
  }
  for (const what of ['ca', 'etcd'] as const) {
    const option = `${what}-provider` as const;
    const value = config[option];
    if (!facts.fixed || value === 'auto' || value === facts[what]) continue;
    const remedy = 'set it back to auto; only a new cluster can use the other';
    return refuse({ option, value, rule: WHY_FIXED[what](facts[what]), remedy });
  }
  return undefined;
}
