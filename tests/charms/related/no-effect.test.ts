// Setups in which an option is accepted, and nothing acts on it.
import { beforeEach, describe, expect, test } from '@jest/globals';
import controlPlane from '../../../charms/kubernetes-control-plane/src/charm.js';
import { CONTROL_PLANE } from '../cluster/support.js';
import { MixedCluster } from './support.js';

describe('the status names an option that has no effect', () => {
  const PLANE = `${CONTROL_PLANE}/0`;
  const sysctl = ([verb]: readonly string[]) => (verb === '-w' ? { exitCode: 1, stderr: 'Invalid argument' } : {});
  let cluster: MixedCluster;
  let model: MixedCluster['model'];
  const idle = () => /^active: .*no effect: ([^;]*)/.exec(model.status(PLANE))?.[1];
  let set: string[];

  /** Sets these options in place of the last ones. */
  async function only(options: Record<string, string>) {
    await cluster.change(CONTROL_PLANE, { ...Object.fromEntries(set.map((name) => [name, null])), ...options });
    set = Object.keys(options);
  }

  beforeEach(async () => {
    cluster = new MixedCluster({ onMachine: (machine) => machine.defineCommand('sysctl', sysctl) });
    model = cluster.model;
    set = ['sysctl'];
    model.deploy(controlPlane, { config: { sysctl: 'vm.swappiness: lots' } });
    cluster.add('easyrsa');
    model.relate(CONTROL_PLANE, 'easyrsa');
    await cluster.settle();
  });

  test('a parameter that the kernel rejects at the first start', () => {
    expect(idle()).toBe('vm.swappiness in sysctl (the kernel rejects it)');
  });

  test.each([
    [{ 'cloud-config-extra': 'loadBalancerName: a' }, 'cloud-config-extra (Azure is not related)'],
    [
      { 'allow-privileged': 'false', 'api-extra-args': 'allow-privileged=true' },
      'allow-privileged (api-extra-args overrides --allow-privileged)',
    ],
    [{ 'api-extra-args': 'audit-log-path-' }, 'audit-policy (api-extra-args leaves no audit log)'],
    [{ 'kubelet-extra-config': 'clusterDomain: a.example' }, "dns_domain (the kubelet's options override it)"],
    [
      {
        'kubelet-extra-config': '{maxPods: 9, podPidsLimit: 7, kubeReserved: {cpu: "1", memory: 1Gi}}',
        'kubelet-extra-args': 'max-pods=8 pod-max-pids=7 kube-reserved=cpu=1',
      },
      'kubeReserved.memory in kubelet-extra-config (--kube-reserved overrides it), ' +
        'maxPods in kubelet-extra-config (--max-pods overrides it)',
    ],
  ])('%j', async (options, note) => {
    await only(options);
    expect(idle()).toBe(note);
  });

  test('the cluster kubelet options, under a Python worker', async () => {
    const python = cluster.add('pythonWorker', 'python');
    const request = { kubelet_user: 'system:node:host-a', auth_group: 'system:nodes' };
    python.setUnitData(model.relate('python', CONTROL_PLANE), request);
    await only({ 'cluster-kubelet-extra-args': 'v=2' });
    expect(idle()).toBe('cluster-kubelet-extra-args (on python/0, a Python worker)');
  });

  test('the domain, under a related DNS; and nothing once the two agree', async () => {
    const dns = model.deployStandIn('dns', { provides: { 'dns-provider': 'kube-dns' } });
    const id = model.relate('dns', CONTROL_PLANE);
    dns.setUnitData(id, { 'sdn-ip': 'None', domain: 'cluster.local', port: '53' });
    await only({ dns_domain: 'a.example' });
    expect([model.status(PLANE), idle()]).toEqual([expect.stringMatching(/^active/), undefined]);

    dns.setUnitData(id, { 'sdn-ip': '10.152.183.99' });
    await cluster.settle();
    expect(idle()).toBe('dns_domain (the related DNS gives pods cluster.local)');
    await only({});
    expect([model.status(PLANE), idle()]).toEqual([expect.stringMatching(/^active/), undefined]);
  });
});
