// The three real charms on the in-process model, from dist/: a test runner's sandbox would triple the time.
import integrator from '../../dist/charms/azure-integrator/src/charm.js';
import controlPlane from '../../dist/charms/kubernetes-control-plane/src/charm.js';
import worker from '../../dist/charms/kubernetes-worker/src/charm.js';
import { createSubnet } from '../../dist/lib/local/azure/index.js';
import { SimulatedCloud } from '../../dist/charms/demo/simulated/index.js';

const WORKER = 'kubernetes-worker';
const KUBELET = 'snap.kubelet.daemon';

async function seconds(work) {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

/** Deploys three control-plane units and these workers on 1.29, changes the subnet, and adds one more worker. */
async function changeSubnet(workers) {
  const { model, azure } = new SimulatedCloud();
  const config = { channel: '1.29/stable' };
  model.deploy(integrator, { trust: true });
  model.deploy(controlPlane, { units: 3, config });
  model.deploy(worker, { units: workers, config });
  model.relate('kubernetes-control-plane:kube-control', WORKER);
  model.relate('azure-integrator:clients', 'kubernetes-control-plane');
  model.relate('azure-integrator:clients', WORKER);
  // Juju tells each new unit of each of its peers: a million hooks, whatever the charm does.
  const deploySeconds = await seconds(() => model.settle({ skipPeerHooks: [WORKER] }));
  createSubnet(azure, 'juju-local/juju-internal-network/apps', '10.20.0.0/24');
  model.resetCounts();

  model.config('azure-integrator', { subnetName: 'apps' });
  const changeSeconds = await seconds(() => model.settle());
  const movedWithOneRestart = model.units(WORKER).filter(({ name }) => {
    const machine = model.machine(name);
    const running = machine.process(KUBELET).readFile('/var/snap/kubelet/common/cloud-config.conf');
    return JSON.parse(running).subnetName === 'apps' && machine.restarts().join() === KUBELET;
  }).length;
  const status = model.status('azure-integrator/0');
  const counts = model.counts();

  model.resetCounts();
  model.addUnit(WORKER);
  await model.settle({ order: 'random' });
  return {
    ...counts,
    hooksToAddOne: model.counts().hooks,
    statusWithOneMore: model.application(WORKER).status.message,
    deploySeconds,
    changeSeconds,
    movedWithOneRestart,
    status,
  };
}

// One line for each number of workers.
for (const workers of process.argv.slice(2)) console.log(JSON.stringify(await changeSubnet(Number(workers))));
