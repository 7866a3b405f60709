import { TestModel } from '../../lib/testing/index.js';
import { controlPlane, CRASH, SERVICES, source, worker } from './charms.js';

const FILES = { ...SERVICES.control, ...SERVICES.worker };

/** Services that exit on a bad file and quote it, and that take a while to be ready. */
function install(machine, world) {
  for (const [service, files] of Object.entries(FILES)) {
    machine.defineService(service, (process) => {
      const bad = files.map(process.readFile).find((content) => content?.includes(CRASH));
      process.log('starting');
      if (bad) process.exit(`Error: cannot use ${bad}`);
      else if (world.broken.has(machine)) process.exit('Error: out of memory');
      world.readyAt.set(process, process.startedAt + world.warmUpSeconds() * 1000);
    });
  }
  machine.defineCommand('ready', ([service]) => ({ exitCode: world.isReady(machine, service) ? 0 : 1 }));
}

/** The three small charms, deployed and related but not yet settled. */
export function deployCluster({ controls = 3, workers = 4, budget = '50%', warmUpSeconds = () => 0, ...options } = {}) {
  const world = {
    warmUpSeconds,
    /** Machines on which no service can start, whatever its files. */
    broken: new Set(),
    readyAt: new WeakMap(),
    isReady: (machine, service) => world.readyAt.get(machine.process(service)) <= machine.now(),
  };
  const model = new TestModel({ ...options, onMachine: (machine) => install(machine, world) });
  model.deploy(source);
  model.deploy(controlPlane, { units: controls });
  model.deploy(worker, { units: workers, config: { 'rollout-max-unavailable': budget } });
  model.relate('control:cloud', 'source');
  model.relate('worker:cloud', 'source');
  model.relate('worker:control', 'control');
  return Object.assign(world, { model });
}

/** Also lets the timers of a minute fire, which a blocked unit sets. */
export async function settleFully(model, minutes = 2) {
  await model.settle();
  for (let minute = 0; minute < minutes; minute++) {
    model.advance(61);
    await model.settle();
  }
}
