// For a cluster of one control-plane unit and one worker, on machines that came with no CNI config.
import { expect } from '@jest/globals';
import { BUSYBOX, Cluster } from './support/cluster.js';
import { eventually, type TestController } from './support/controller.js';

/** It answers with its name and the address that it was asked from. */
function webPod(name: string, nodeName: string): object {
  const page = `printf '#!/bin/sh\\necho; echo ${name} $REMOTE_ADDR\\n' >/tmp/cgi-bin/who`;
  const script = `mkdir /tmp/cgi-bin; ${page}; chmod +x /tmp/cgi-bin/who; exec httpd -f -p 0.0.0.0:80 -h /tmp`;
  const containers = [{ name, image: BUSYBOX, command: ['sh', '-c', script] }];
  const spec = { nodeName, containers, terminationGracePeriodSeconds: 0 };
  return { apiVersion: 'v1', kind: 'Pod', metadata: { name, labels: { web: name } }, spec };
}

export function podNetworkCases(local: TestController): void {
  const cluster = new Cluster(local);
  const ask = (from: string, host: string) =>
    eventually(`${host} to answer ${from}`, () =>
      cluster.kubectl(`exec ${from} -- timeout 3 wget -qO- http://${host}/cgi-bin/who`),
    );

  local.test('pods on two Nodes reach each other and a Service over flannel', async () => {
    const members = await cluster.members();
    const [first, second] = await cluster.readyNodes();
    await cluster.apply(webPod('left', first));
    await cluster.apply(webPod('right', second));
    const spec = { selector: { web: 'right' }, ports: [{ port: 80 }] };
    await cluster.apply({ apiVersion: 'v1', kind: 'Service', metadata: { name: 'right' }, spec });
    const addressOf = (pod: string) =>
      eventually(`an address for ${pod}`, async () => (await cluster.get(`pod ${pod}`)).status.podIP);
    const [left, right] = [await addressOf('left'), await addressOf('right')];

    expect(await ask('left', right)).toBe(`right ${left}`);
    expect(await ask('right', left)).toBe(`left ${right}`);
    expect(await ask('left', 'right.default.svc.cluster.local')).toBe(`right ${left}`);
    expect(await ask('right', 'right.default.svc.cluster.local')).toMatch(/^right /);

    const links = await cluster.onEach(
      members,
      'ls /etc/cni/net.d; ip -details link show flannel.1 | grep -o "vxlan id 1"',
    );
    expect(Object.values(links)).toEqual(Array(2).fill('10-charmkit-flannel.conflist\nvxlan id 1'));
    expect(await cluster.kubectl('exec left -- cat /sys/class/net/eth0/mtu')).toBe('1450');
  });

  local.test("systemd manages the pods' cgroups, for the kubelet and containerd alike", async () => {
    const scopes =
      'systemctl list-units --plain --no-legend "cri-containerd-*.scope" | cut -d" " -f1 | xargs systemctl show -P Slice';
    for (const slices of Object.values(await cluster.onEach(await cluster.members(), scopes))) {
      expect(slices).toMatch(/^kubepods-besteffort-pod\w+\.slice$/m);
    }
    await cluster.kubectl('delete pod/left pod/right service/right --wait=false');
  });
}
