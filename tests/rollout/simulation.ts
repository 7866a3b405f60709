import { CLOUD_FILE, CRASH, FLAGS_FILE, LATENT, UNKNOWN } from './charms.js';
import { deployCluster, settleFully } from './cluster.js';
import { Invariants, isInTurn } from './invariants.js';
import { randomOf } from './random.js';

const EVENTS = 14;
const TRACE_LENGTH = 25;
const NODES = ['control', 'worker'];

const cloudRelation = (model, application) =>
  model.relations().find(({ key }) => key.startsWith(`${application}:cloud `));

/** What operators do and what goes wrong. Each gives a line for the trace. */
function eventsOf({ cluster, invariants, random: { below, pick }, wanted }) {
  const { model } = cluster;
  let serial = 0;
  const alive = (application) => model.units(application).filter(({ life }) => life === 'alive');
  const anyUnit = (applications = NODES) => pick(alive(pick(applications))).name;
  const set = (application, option, value) => {
    model.config(application, { [option]: value });
    if (option === 'flags') wanted.flags[application] = value;
    else wanted[option] = value;
    return `config ${application} ${option}=${value}`;
  };
  const act = async (action, params) => {
    const unit = pick(
      ['rollout-status', 'show-config', 'preview'].includes(action) ? alive() : alive().filter(({ leader }) => leader),
    );
    if (!unit) return 'no leader';
    const { results, message } = await model.run(unit.name, action, params);
    invariants.said(JSON.stringify([results, message]));
    return `run ${unit.name} ${action}`;
  };
  const onUnit = (label, change) => () => {
    const unit = anyUnit();
    change(unit, model.machine(unit));
    return `${label} ${unit}`;
  };

  return [
    () => set('source', 'subnet', `net${++serial}`),
    () =>
      set('source', 'subnet', pick([`net${++serial}`, `${CRASH}${serial}`, `${LATENT}${serial}`, 'not a name', 'a'])),
    () => set('source', 'password', `password-${++serial}`),
    () => set(pick(NODES), 'flags', `flag${++serial}`),
    () => set(pick(NODES), 'flags', pick([`${CRASH}${++serial}`, `${CRASH}${serial}`, UNKNOWN, 'two words', 'plain'])),
    () => set(pick(NODES), 'note', `note${++serial}`),
    () => act(pick(['rollout-pause', 'rollout-resume', 'rollout-resume', 'rollout-retry', 'rollout-restart'])),
    () => act(pick(['rollout-status', 'show-config', 'preview'])),
    () => `add ${model.addUnit(pick(NODES))}`,
    () => {
      const [unit, force] = [anyUnit(), below(2) === 0];
      if (alive(unit.split('/')[0]).length < 3) return 'too few units to remove one';
      model.removeUnit(unit, { force });
      return `remove ${unit}${force ? ' --force' : ''}`;
    },
    onUnit('elect', (unit) => model.setLeader(unit)),
    () => {
      const unit = anyUnit(['source', ...NODES]);
      model.restartAgent(unit);
      return `restart the daemons of ${unit}`;
    },
    () => {
      const application = pick(NODES);
      const relation = cloudRelation(model, application);
      if (relation?.life === 'dying') return `the cloud of ${application} is still being removed`;
      if (relation) model.removeRelation(`${application}:cloud`, 'source');
      else model.relate(`${application}:cloud`, 'source');
      return `${relation ? 'remove' : 'add'} the cloud of ${application}`;
    },
    onUnit('reboot', (unit, machine) => {
      model.reboot(unit);
      invariants.excuse(machine);
    }),
    onUnit('fill or free the disk of', (_unit, machine) => (machine.diskFull = !machine.diskFull)),
    onUnit('break or mend', (_unit, machine) => {
      if (!cluster.broken.delete(machine)) cluster.broken.add(machine);
      wanted.retry = true;
    }),
    async () => {
      const unit = anyUnit();
      const machine = model.machine(unit);
      if (below(2) === 0) {
        cluster.broken.add(machine);
        model.reboot(unit);
        invariants.excuse(machine);
        wanted.retry = true;
      }
      await model.settle();
      // A skip is the operator's word that the unit is not restarting.
      if (isInTurn(unit, machine) || machine.diskFull) return `cannot vouch for ${unit}`;
      const leader = `${pick(['source', 'control', unit.split('/')[0]])}/leader`;
      invariants.writeOff(machine);
      await model.run(leader, 'rollout-retry', { skip: unit });
      await model.settle();
      return `${cluster.broken.has(machine) ? 'break and skip' : 'skip'} ${unit} on ${leader}`;
    },
    onUnit('edit a file on', (unit, machine) => {
      const path = pick([CLOUD_FILE, FLAGS_FILE]);
      const file = machine.files.get(path);
      if (file) machine.files.set(path, { ...file, content: '{"edited":true}' });
      wanted.tampered.add(unit);
      model.updateStatus(unit);
    }),
    onUnit('kill a service on', (unit, machine) => {
      if (machine.running().length > 0) machine.killService(pick(machine.running()));
      invariants.excuse(machine);
      // The unit cannot tell this from a change that kills the service.
      wanted.retry ||= isInTurn(unit, machine);
      wanted.tampered.add(unit);
      model.updateStatus(unit);
    }),
    () => (model.faults.failCommit(below(2) ? {} : { unit: anyUnit() }), 'fail a commit'),
    onUnit('kill a hook of', (unit) => model.faults.kill(1 + below(120), { unit })),
    () => ((wanted.killsAfterEffects = 1 + below(6)), 'kill hooks just after they change a machine'),
    () => (model.faults.kill(1 + below(300)), 'kill a hook'),
    onUnit('take the lead, in the middle of a hook, to', (unit) =>
      model.faults.interrupt(1 + below(100), () => alive().some(({ name }) => name === unit) && model.setLeader(unit)),
    ),
  ];
}

/** Ends the faults, and does only what an operator must: corrects bad values, relates again and undoes a pause. */
async function calm({ cluster, wanted }) {
  const { model } = cluster;
  wanted.killsAfterEffects = 0;
  model.faults.clear();
  cluster.broken.clear();
  for (const machine of model.machines()) machine.diskFull = false;
  if (!/^(a|net\d+)$/.test(wanted.subnet)) model.config('source', { subnet: (wanted.subnet = 'a') });
  for (const application of NODES) {
    if (!/^(plain|flag\d+)$/.test(wanted.flags[application]))
      model.config(application, { flags: (wanted.flags[application] = 'plain') });
  }
  await settleFully(model);
  for (const application of NODES)
    if (!cloudRelation(model, application)) model.relate(`${application}:cloud`, 'source');
  for (const application of ['source', ...NODES]) {
    await model.run(`${application}/leader`, 'rollout-resume');
    if (wanted.retry) await model.run(`${application}/leader`, 'rollout-retry');
    await model.settle();
  }
  await settleFully(model);
  // Only update-status can find tampering, and another hook may have taken the place of the one that followed it.
  for (const { name } of model.units().filter((unit) => wanted.tampered.has(unit.name))) {
    model.updateStatus(name);
    await settleFully(model);
  }
}

/** One seeded run. Throws with the seed and the end of the trace when an invariant breaks. */
export async function simulate(seed) {
  const random = randomOf(seed);
  const trace = [];
  const budget = random.pick(['1', '2', '50%']);
  const cluster = deployCluster({
    seed,
    budget,
    workers: 2 + random.below(3),
    warmUpSeconds: () => random.pick([0, 0, 0, 2, 25]),
    afterEffect(effect, machine) {
      invariants.afterEffect(effect, machine);
      if (!effect.target.includes('/charmkit/') && wanted.killsAfterEffects-- > 0)
        model.faults.kill(1 + random.below(6));
    },
    afterHook(hook) {
      trace.push(
        `    ${hook.unit} ${hook.name} ${hook.remoteUnit ?? ''} ${hook.result === 'done' ? '' : hook.result}`.trimEnd(),
      );
      invariants.afterHook(hook);
    },
    onLog: ({ message }) => invariants.said(message),
  });
  const invariants = new Invariants(cluster, budget);
  const wanted = {
    subnet: 'a',
    password: 'password-0',
    flags: { control: 'plain', worker: 'plain' },
    tampered: new Set(),
    killsAfterEffects: random.below(2) * 40,
  };
  const run = { cluster, invariants, random, wanted };
  const { model } = cluster;

  try {
    await model.settle();
    const events = eventsOf(run);
    for (let event = 0; event < EVENTS; event++) {
      trace.push(await random.pick(events)());
      for (let hooks = random.pick([0, 1, 3, 8, 20, 40]); hooks > 0 && (await model.step()); hooks--);
      if (random.below(8) === 0) model.advance(random.pick([30, 700]));
    }
    trace.push('faults end');
    await calm(run);
    invariants.converged(wanted);
  } catch (error) {
    const shown = trace.filter((line, index) => !line.startsWith(' ') || index >= trace.length - TRACE_LENGTH);
    const statuses = model.units().map(({ name, leader }) => `  ${name}${leader ? '*' : ''} ${model.status(name)}`);
    const again = `Run it alone: SEED=${seed} npm run test:simulation -- -t "keep every invariant"`;
    throw Object.assign(
      new Error([`seed ${seed}: ${error.message}`, ...shown, ...statuses, again].join('\n'), { cause: error }),
      { model },
    );
  }
}
