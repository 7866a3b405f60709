// What the Python charms declare to Juju, read from it, and write back.
import type { HookTools } from '../../../lib/juju/tools.js';

const text = (value = '') => ({ type: 'string', default: value, description: '' });
const subordinate = (name: string) => ({ interface: name, scope: 'container' as const });
const provides = { 'container-runtime': subordinate('container-runtime'), cni: subordinate('kubernetes-cni') };
const requires = { certificates: 'tls-certificates', azure: 'azure-integration' };
/** `stand-in` has the keys of cloud-config.conf that lead to the Azure stand-in. Without it, no such file is written. */
const options = { channel: text('1.29/stable'), 'stand-in': text() };

export const PYTHON_CHARMS = {
  'kubernetes-control-plane': {
    provides: { ...provides, 'kube-control': 'kube-control' },
    requires: { ...requires, etcd: 'etcd', 'vault-kv': 'vault-kv' },
    peers: { peer: 'kubernetes-control-plane-peer' },
    options: { ...options, 'ha-cluster-vip': text(), 'allow-privileged': text('auto') },
  },
  'kubernetes-worker': {
    provides,
    requires: { ...requires, 'kube-control': 'kube-control' },
    peers: { coordinator: 'coordinator' },
    options,
  },
};

/** The reactive control plane has no `peer` endpoint, so a refresh replaces its peer relation with an empty one. */
export const REACTIVE_PEERS = { 'kube-masters': 'kube-masters' };

export function readWorld(tools: HookTools, unit: string) {
  const [application] = unit.split('/');
  const { provides, requires, peers } = PYTHON_CHARMS[application];
  const peerIds = () => ['peer', ...Object.keys(REACTIVE_PEERS)].flatMap((name) => tools.relationIds(name));
  const relations = Object.keys({ ...provides, ...requires, ...peers }).map((endpoint) => {
    const [id] = endpoint === 'peer' ? peerIds() : tools.relationIds(endpoint);
    const units = id ? tools.relationUnits(id) : [];
    const bags = units.length > 0 ? tools.unitBags(id, units) : [];
    return [endpoint, { id, units, bags, merged: Object.assign({}, ...bags) }];
  });
  const peer = application === 'kubernetes-control-plane' && peerIds()[0];
  return {
    unit,
    isPlane: application === 'kubernetes-control-plane',
    leader: tools.isLeader(),
    address: tools.networkGet('kube-control').address,
    config: tools.configGet() as Record<string, string>,
    relations: Object.fromEntries(relations),
    shared: peer ? tools.appBag(peer, application) : {},
  };
}
export type World = ReturnType<typeof readWorld>;

export interface Outcome {
  ready: boolean;
  writes: [relation: string, bag: 'unit' | 'app', values: Record<string, string>][];
}

export function commit(tools: HookTools, { ready, writes }: Outcome) {
  for (const [relation, bag, values] of writes) if (relation) tools.relationSet(relation, bag, values);
  tools.statusSet('unit', ready ? 'active' : 'waiting', ready ? 'Ready' : 'Waiting for relations');
}
