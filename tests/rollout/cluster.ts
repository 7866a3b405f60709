import { TestModel } from '../../lib/testing/index.js';
import { controlPlane, CRASH, FLAGS_FILE, SERVICES, source, worker } from './charms.js';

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

/** A settled cluster that lists the restarts from now on. */
export async function running(options) {
  const order = [];
  const cluster = deployCluster({
    afterEffect: ({ kind, target }, machine) => kind === 'restart' && order.push([machine, target]),
    ...options,
  });
  const { model } = cluster;
  await model.settle();
  model.resetCounts();
  order.length = 0;
  const nameOf = (machine) => model.units().find((unit) => unit.machine === machine.id)?.name ?? 'removed';
  return Object.assign(cluster, { restarts: () => order.map(([machine, service]) => `${nameOf(machine)} ${service}`) });
}

export const flagsOf = (model, application, service) =>
  model
    .units(application)
    .map(({ name }) => JSON.parse(model.machine(name).process(service).readFile(FLAGS_FILE)).flags);

export async function runAllBut(model, silent, seconds) {
  for (let elapsed = 0; elapsed < seconds; elapsed += 60) {
    model.advance(60);
    for (const { name } of model.units().filter((unit) => unit.name !== silent)) while (await model.step(name));
  }
}
