import { CNI_PLUGINS } from '../../shared/kubernetes/cni-plugins.js';
import { LEASE_FILE } from '../../shared/kubernetes/flannel-lease.js';
import { addressAt } from '../../shared/kubernetes/service-range/ranges.js';
import type { MemoryMachine } from '../../../lib/testing/index.js';
import type { Host } from './host.js';
import type { SimulatedKubernetes } from './kubernetes.js';

const MANAGER = 'snap.kube-controller-manager.daemon';

/** As installed, and as Ubuntu's package has them. */
export function addCniPlugins(machine: MemoryMachine): void {
  for (const directory of [CNI_PLUGINS, '/usr/lib/cni']) {
    for (const name of ['bridge', 'host-local', 'loopback', 'portmap']) {
      machine.files.set(`${directory}/${name}`, { content: name, mode: 0o755 });
    }
  }
}

/** Does what flannel's pods do, once there are any and a controller manager has given each Node a subnet. */
export function writeLeases(kubernetes: SimulatedKubernetes, hosts: ReadonlyMap<MemoryMachine, Host>): void {
  const daemonSet = kubernetes.store.get('daemonsets', 'flannel', 'kube-system');
  if (!daemonSet) return;
  if ([...kubernetes.controllers.missingImages].some((part) => JSON.stringify(daemonSet.spec).includes(part))) return;
  const network = [...hosts.values()]
    .map((host) => kubernetes.process(host, MANAGER)?.flags)
    .find((flags) => flags?.get('allocate-node-cidrs') === 'true')
    ?.get('cluster-cidr');
  if (!network) return;
  for (const [index, [machine, host]] of [...hosts].entries()) {
    if (!host.isRunning('snap.kubelet.daemon')) continue;
    const subnet = `${addressAt(network, index * 256 + 1)}/24`;
    const content = `FLANNEL_NETWORK=${network}\nFLANNEL_SUBNET=${subnet}\nFLANNEL_MTU=1450\nFLANNEL_IPMASQ=true\n`;
    machine.files.set(LEASE_FILE, { content, mode: 0o644 });
  }
}
