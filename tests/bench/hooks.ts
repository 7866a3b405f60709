// The packed integrator against its twin on ops: whole processes, through dispatch, on the same hook tools.
import { execa } from 'execa';
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import integrator from '../../charms/azure-integrator/src/charm.js';
import { cloudCredential } from '../../lib/local/azure/index.js';
import { SimulatedCloud } from '../../charms/demo/simulated/index.js';
import { hookTools } from '../../lib/model/index.js';
import type { Figure } from './figure.js';

const APP = 'azure-integrator';
const UNIT = `${APP}/0`;
const CASES = [
  { hook: 'config-changed', units: 3, rounds: 31, share: 0.25, megabytes: 48 },
  { hook: 'clients-relation-changed', units: 100, rounds: 21, share: 0.2, megabytes: 52 },
  { hook: 'clients-relation-changed', units: 1000, rounds: 7, share: 0.08, megabytes: 64 },
  { hook: 'update-status', units: 1000, rounds: 7, share: 0.6, megabytes: 64 },
  { hook: 'config-changed', units: 3, rounds: 11, share: 0.5, megabytes: 48, toolMs: 10 },
  { hook: 'clients-relation-changed', units: 100, rounds: 5, share: 0.15, megabytes: 52, toolMs: 10 },
  { hook: 'clients-relation-changed', units: 1000, rounds: 3, share: 0.03, megabytes: 64, toolMs: 10 },
];

function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

/** Settles the integrator in process, and saves what Juju would answer and what its machine holds. */
async function saveSteadyState(folder, units) {
  const { model, azure } = new SimulatedCloud();
  model.deploy(integrator, { trust: true });
  const clients = model.deployStandIn('worker', { requires: { azure: 'azure-integration' }, units });
  const id = model.relate('worker', APP);
  for (const [index, { name }] of model.units('worker').entries()) {
    const request = {
      charm: 'worker',
      'vm-id': `vm-${index}`,
      'vm-name': `machine-${index}`,
      'res-group': 'juju-local',
      requested: 'q7ZpL2xa',
    };
    clients.setUnitData(
      id,
      Object.fromEntries(Object.entries(request).map(([key, value]) => [key, JSON.stringify(value)])),
      name,
    );
  }
  await model.settle();
  if (!model.status(UNIT).startsWith('active')) throw new Error(`the integrator is ${model.status(UNIT)}`);

  const answer = (name, value) =>
    write(join(folder, 'answers', name), `printf '%s\\n' '${JSON.stringify(value).replaceAll("'", `'\\''`)}'\n`);
  const defaults = Object.entries(integrator.config).map(([name, option]) => [name, option.default]);
  answer('config-get', Object.fromEntries(defaults));
  answer('is-leader', true);
  const { state } = model.unit(UNIT);
  // The charm's monotonic clock goes on from the model's, so that no step is due. No burst is under way.
  const sinceBoot = Number(process.hrtime.bigint() / 1_000_000n);
  write(join(folder, 'root/run/charmkit/clock-offset'), String(model.now() - sinceBoot));
  const charmkit = { ...JSON.parse(state.charmkit), bursts: undefined };
  answer('state-get', { ...state, charmkit: JSON.stringify(charmkit) });
  answer('credential-get', cloudCredential(azure));
  const active = (application) =>
    Object.fromEntries(model.units(application).map(({ name }) => [name, { status: 'active' }]));
  answer('goal-state', {
    units: active(APP),
    relations: { clients: { worker: { status: 'joined' }, ...active('worker') } },
  });
  answer('empty-relation-ids', []);
  answer('empty-relation-get', {});
  for (const { id: secret, revisions } of model.secrets()) answer(`secret-get-${secret}`, revisions.at(-1).content);
  for (const [endpoint, relation, remote] of [
    ['clients', id, 'worker'],
    ['peers', model.relation(`${APP}:peers`).id, APP],
  ]) {
    answer(`relation-ids-${endpoint}`, [`${endpoint}:${relation}`]);
    answer(`relation-list-${relation}`, remote === APP ? [] : model.application(remote).units);
    answer(`relation-list-${relation}-app`, remote);
    for (const { application, data, units: bags } of model.relation(
      ...(remote === APP ? [`${APP}:peers`] : [APP, remote]),
    ).ends) {
      if (application === APP) answer(`relation-get-${relation}/${application}/.app`, data);
      for (const [unit, bag] of Object.entries(bags)) answer(`relation-get-${relation}/${unit}`, bag);
    }
  }
  for (const [path, { content }] of model.machine(UNIT).files) write(join(folder, 'root', path), content);
  return `clients:${id}`;
}

async function layOutCharms(folder) {
  await execa('node', ['bin/charmkit.js', 'pack', '--unpacked', '--output', folder, `charms/${APP}`]);
  // A kernel with large folios maps a file that was just written in 2 MB pieces, which would count as the hook's memory.
  await execa('dd', [`of=${join(folder, APP, 'bin/node')}`, 'oflag=nocache', 'conv=notrunc,fdatasync', 'count=0']);
  const twin = join(folder, 'twin');
  cpSync('tests/bench/ops-twin', twin, { recursive: true });
  cpSync('build/python/ops', join(twin, 'venv'), { recursive: true });
  for (const file of ['metadata.yaml', 'config.yaml'])
    writeFileSync(join(twin, file), readFileSync(join(folder, APP, file)));
  await execa('/usr/bin/python3', ['-m', 'compileall', '-q', '-f', twin]);
  mkdirSync(join(folder, 'tools'));
  for (const tool of hookTools) symlinkSync(resolve('tests/bench/hook-tool'), join(folder, 'tools', tool));
  return [join(folder, APP), twin];
}

export async function benchHooks(folder: string): Promise<Figure[]> {
  const charms = await layOutCharms(folder);
  const figures: Figure[] = [];
  for (const { hook, units, rounds, share, megabytes, toolMs = 0 } of CASES) {
    const saved = join(folder, `${hook}-${units}-${toolMs}`);
    const relation = await saveSteadyState(saved, units);
    const about = {
      JUJU_RELATION: 'clients',
      JUJU_RELATION_ID: relation,
      JUJU_REMOTE_APP: 'worker',
      JUJU_REMOTE_UNIT: 'worker/1',
    };
    const env = {
      PATH: join(folder, 'tools'),
      ANSWERS: join(saved, 'answers'),
      DELAY: toolMs ? String(toolMs / 1000) : '',
      JUJU_DISPATCH_PATH: `hooks/${hook}`,
      JUJU_HOOK_NAME: hook,
      JUJU_UNIT_NAME: UNIT,
      JUJU_MODEL_NAME: 'test',
      JUJU_MODEL_UUID: '0f0e0d0c-0b0a-4908-8706-050403c0ffee',
      JUJU_VERSION: '3.6.9',
      ...(hook.includes('relation') && about),
    };
    const commands = charms.map((cwd) => ({ argv: ['./dispatch'], cwd, env: { ...env, JUJU_CHARM_DIR: cwd } }));
    commands.push({ ...commands[0], argv: ['./bin/node', '/dev/null'] });
    // In namespaces of its own: the charm's files go to the saved folder, and it has no network and no systemd.
    const isolated = `mount --bind "$0/root/var/lib" /var/lib && mount -t tmpfs none /run && cp -r "$0/root/run/." /run && "$@" || { cat "$0/log" >&2; exit 1; }`;
    const measure = ['/usr/bin/python3', 'tests/bench/measure.py', JSON.stringify(commands), String(rounds)];
    const journal = () => readFileSync(join(saved, `root/var/lib/charmkit/${APP}-0/journal.json`), 'utf8');
    const before = journal();
    const [ours, ops, empty] = JSON.parse(
      (await execa('unshare', ['-mn', 'sh', '-c', isolated, saved, ...measure])).stdout,
    );
    if (journal() !== before) throw new Error(`${hook} was not idle: it changed the journal`);
    const name = `${hook}, ${units} remote units, ${toolMs ? `${toolMs} ms` : 'instant'} tools`;
    const times = `${Math.round(ours.seconds * 1000)} ms against ${Math.round(ops.seconds * 1000)} ms`;
    figures.push(
      { name: `${name}: share of ops (${times})`, value: ours.seconds / ops.seconds, unit: '', target: share },
      {
        name: `${name}: peak memory (an empty Node script: ${Math.round(empty.megabytes)} MB)`,
        value: ours.megabytes,
        unit: 'MB',
        target: megabytes,
      },
    );
  }
  return figures;
}
