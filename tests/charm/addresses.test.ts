import { expect, test } from '@jest/globals';
import { steadyNetwork } from '../../lib/charm/addresses.js';

/** As `network-get` gives it: ingress addresses in the same order, and the first as the egress subnet. */
function listed(devices) {
  const addresses = Object.entries(devices).map(([device, value]) => ({ device, value, cidr: '' }));
  const ingressAddresses = addresses.map(({ value }) => value);
  return { addresses, ingressAddresses, egressSubnets: ingressAddresses.slice(0, 1).map((first) => `${first}/32`) };
}

const GUESTS = ['cni0', 'flannel.1', 'docker0', 'br-0123456789ab', 'lxdbr0', 'virbr0', 'vxlan.calico', 'tunl0'];

test.each([...GUESTS, 'cilium_host', 'kube-ipvs0'])('a new unit does not pick %s', (device) => {
  expect(steadyNetwork(listed({ [device]: '10.1.8.1', eth0: '192.168.0.8' }))).toMatchObject({
    address: '192.168.0.8',
    ingressAddress: '192.168.0.8',
    egressSubnets: ['192.168.0.8/32'],
  });
});

test.each([
  ['keeps its address when another comes first', { eth1: '10.9.0.4', eth0: '192.168.0.8' }, '192.168.0.8'],
  ["keeps it on the host's own bridge", { eth1: '10.9.0.4', 'br-eth0': '192.168.0.8' }, '192.168.0.8'],
  ['keeps it while Juju lists only a pod bridge', { cni0: '10.1.8.1' }, '192.168.0.8'],
  ['keeps it while Juju lists nothing', {}, '192.168.0.8'],
  ['moves once the machine has another in its place', { cni0: '10.1.8.1', eth0: '192.168.0.9' }, '192.168.0.9'],
])('a unit %s', (_what, devices, address) => {
  const before = { address: '192.168.0.8', ingressAddress: '192.168.0.8' };
  expect(steadyNetwork(listed(devices), before)).toMatchObject({ address, ingressAddress: address });
});

test("an operator's egress subnets and a public ingress address are left alone", () => {
  const network = { ...listed({ eth0: '192.168.0.8' }), ingressAddresses: ['20.1.2.3'], egressSubnets: ['20.0.0.0/8'] };
  expect(steadyNetwork(network)).toMatchObject({ ingressAddress: '20.1.2.3', egressSubnets: ['20.0.0.0/8'] });
});
