// What a worker does once the control plane has restored etcd.
import type { Step } from 'charmkit';
import { withTitle } from '../../shared/kubernetes/addons/cluster.js';
import { serviceOf } from '../../shared/kubernetes/components/component.js';
import { drainRecord, pauseRecord, uncordon } from '../../shared/kubernetes/drain.js';
import { ownNodeOf } from '../../shared/kubernetes/own-node.js';
import { combineParts, type Part } from '../../shared/kube-node/parts.js';
import type { Worker } from './declaration.js';
import type { Facts } from './facts.js';

const PATH = '/root/cdk/restored';
const CACHING = [serviceOf('kubelet'), serviceOf('kube-proxy')];

/** The data may be from the middle of a pause or an upgrade that has ended since. */
function reopenStep(nodeName: string, number: number): Step<Worker> {
  return {
    name: 'reopen-after-restore',
    inputs: number,
    after: [serviceOf('kubelet')],
    unshared: true,
    async run({ machine }) {
      const node = ownNodeOf(machine, nodeName);
      if (!node || pauseRecord.read(machine) || drainRecord.read(machine)) return undefined;
      return withTitle(`opening Node ${nodeName}`, () => uncordon(node, 'ours'));
    },
  };
}

/** Makes the number of the last restore an input of the programs that cache the cluster's state, so each restarts them. */
export function afterRestore(node: Part<Worker>, { controlPlane: { restored }, host }: Facts): Part<Worker> {
  if (restored === undefined || !node.services?.some(({ name }) => CACHING.includes(name))) return node;
  const services = node.services.map((service) =>
    CACHING.includes(service.name) ? { ...service, files: [...(service.files ?? []), PATH] } : service,
  );
  const files = [{ path: PATH, content: `${restored}\n` }];
  return combineParts<Worker>({ ...node, services }, { files, steps: [reopenStep(host.nodeName, restored)] });
}
