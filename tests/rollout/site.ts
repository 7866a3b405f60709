// One small charm for the tests of what a turn does about faults that are not the change's own.
import { blocked, option, waiting } from '../../lib/index.js';
import { TestModel } from '../../lib/testing/index.js';
import { charmOf } from '../charm/support.js';

export const CONFIG = '/etc/web.conf';

/** `web` needs `db`. A test sets what is in `world`, and may add `more` to the declaration. */
export async function site({ units = 3, config = {}, more = {} } = {}) {
  const world = {
    /** What the comparison finds on a machine: `blocked`, `waiting` or nothing. */
    harm: () => undefined,
    /** Whether `web` or `db` exits as it starts, and whether it then fails its health check. */
    exits: () => false,
    unhealthy: () => false,
    sparesOnlyWithPeer: false,
    lacksFact: false,
    /** A fact that is added to the file. */
    suffix: '',
    dbFiles: [],
    steps: [],
    restarts: [],
  };
  const valueOn = (machine) => machine.process('web')?.readFile(CONFIG);
  const memoryOf = (machine) => model.machines().find((each) => each.hostname() === machine.hostname());
  const health = (name) => async (machine) => (world.unhealthy(name, memoryOf(machine)) ? 'no answer' : undefined);
  const works = (machine) => machine.process('web') && !world.unhealthy('web', machine);
  const spare = async (machine) =>
    !world.sparesOnlyWithPeer || model.machines().some((other) => other !== memoryOf(machine) && works(other))
      ? undefined
      : 'no other copy works';
  const comparison = {
    name: 'pages',
    before: async (machine) => world.harm(memoryOf(machine)) === undefined,
    async after(machine, worked) {
      const harm = worked && world.harm(memoryOf(machine));
      return harm ? { blocked, waiting }[harm]('a page is gone') : undefined;
    },
  };
  const charm = charmOf({
    config: {
      value: option.string({ description: '', default: 'old' }),
      note: option.string({ description: '' }),
      password: option.string({ description: '', sensitive: true }),
    },
    rollout: { soak: 30 },
    plan: ({ settings }) =>
      world.lacksFact
        ? { waiting: ['waiting for a fact'] }
        : {
            files: [{ path: CONFIG, content: settings.value + world.suffix }],
            services: [
              { name: 'db', files: world.dbFiles, health: health('db') },
              { name: 'web', files: [CONFIG], after: ['db'], health: health('web'), spare, stuckWhen: world.stuckWhen },
            ],
            steps: world.steps,
            comparisons: [comparison],
          },
    ...more,
  });
  const model = new TestModel({
    onMachine(machine) {
      for (const name of ['db', 'web'])
        machine.defineService(name, (process) => {
          const needsDb = name === 'web' && !machine.process('db');
          if (needsDb || world.exits(name, machine, process)) process.exit('Error: cannot start');
        });
    },
    afterEffect: ({ kind, target }, machine) =>
      kind === 'restart' && world.restarts.push({ unit: `app/${machine.id}`, service: target, at: model.now() }),
  });
  model.deploy(charm, { units, config });
  await model.settle();
  world.restarts.length = 0;

  async function minutes(count) {
    await model.settle();
    for (let minute = 0; minute < count; minute++) {
      model.advance(61);
      await model.settle();
    }
  }
  return Object.assign(world, {
    ...{ model, minutes, valueOn },
    values: () => model.machines().map(valueOn),
    restarted: () => world.restarts.map(({ unit, service }) => `${unit} ${service}`),
  });
}
