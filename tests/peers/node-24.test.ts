import { expect } from '@jest/globals';
import { execa } from 'execa';
import { Cluster, CONTROL_PLANE, WORKER } from '../e2e/support/cluster.js';
import { useController } from '../e2e/support/controller.js';

// The official binary, as an npm package. conda-forge's build needs libraries that Ubuntu lacks, so the packer refuses it.
const VERSION = '24.23.0';
const RUNTIME = `node-linux-${process.arch}`;
const INTEGRATOR = 'azure-integrator';

const local = useController('--kubernetes', '1.29');
const cluster = new Cluster(local);

local.test('on Node 24 the three charms come up, and a subnet change reaches the nodes', async () => {
  const { directory } = local;
  const charms = [INTEGRATOR, CONTROL_PLANE, WORKER];
  await execa('npm', [
    'install',
    '--prefix',
    directory,
    '--ignore-scripts',
    '--prefer-offline',
    `${RUNTIME}@${VERSION}`,
  ]);
  const node = `${directory}/node_modules/${RUNTIME}/bin/node`;
  await execa('node', [
    'bin/charmkit.js',
    'pack',
    '--node',
    node,
    '--output',
    directory,
    ...charms.map((name) => `charms/${name}`),
  ]);

  await local.juju('deploy', `${directory}/${INTEGRATOR}.charm`, '--trust');
  for (const name of [CONTROL_PLANE, WORKER]) {
    await local.juju('deploy', `${directory}/${name}.charm`, '--config', 'channel=1.29/stable');
    await local.juju('integrate', `${INTEGRATOR}:clients`, name);
  }
  await local.juju('integrate', `${CONTROL_PLANE}:kube-control`, WORKER);
  await cluster.settle();
  await local.juju('azure', 'create-subnet', 'juju-local/juju-internal-network/apps', '--prefix', '10.20.0.0/24');
  await local.juju('config', INTEGRATOR, 'subnetName=apps');
  await cluster.settle();

  for (const name of charms) expect(await local.exec(`${name}/0`, './bin/node --version')).toBe(`v${VERSION}`);
  for (const name of [CONTROL_PLANE, WORKER]) {
    const file = await local.exec(`${name}/0`, 'cat /var/snap/kubelet/common/cloud-config.conf');
    expect(JSON.parse(file).subnetName).toBe('apps');
  }
});
