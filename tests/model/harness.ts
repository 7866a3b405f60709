import { Model } from '../../lib/model/index.js';

const charm = (name, metadata = {}, rest = {}) => ({ metadata: { name, ...metadata }, ref: name, ...rest });

export const options = {
  title: { default: 'home' },
  port: { type: 'int' },
  ratio: { type: 'float' },
  debug: { type: 'boolean' },
  login: { type: 'secret' },
};
const actions = {
  backup: {
    params: { target: { type: 'string' }, level: { type: 'integer', default: 3 } },
    required: ['target'],
    additionalProperties: false,
  },
  look: { parallel: true },
};
export const web = charm(
  'web',
  { requires: { db: { interface: 'sql', limit: 1 } }, peers: { ring: 'ring' } },
  { config: { options }, actions },
);
export const db = charm('db', { provides: { sql: 'sql' } });
export const logger = charm('logger', {
  subordinate: true,
  requires: { host: { interface: 'juju-info', scope: 'container' } },
});
export { charm };

/** A model whose hooks do nothing unless a test gives them a body. */
export function harness(seed = 1, settings = {}) {
  const clock = { time: Date.UTC(2030, 0, 1) };
  const events = [];
  const host = { now: () => clock.time, notify: (event) => events.push(event) };
  const files = {};
  const h = {
    clock,
    events,
    host,
    files,
    model: new Model(host, settings, seed),
    startMachines() {
      for (const { id, started } of h.model.machines()) if (!started) h.model.startMachine(id);
    },
    /** Begins the unit's next operation. */
    begin(unit) {
      const run = h.model.begin(unit);
      if (!run) return undefined;
      const readFile = (path) => files[path] ?? JSON.parse('');
      const call = (line, stdin?) => {
        const [tool, ...args] = Array.isArray(line) ? line : line.split(' ');
        return run.call(tool, args, { stdin, readFile });
      };
      const out = (line, stdin?) => {
        const { exitCode, stdout, stderr } = call(line, stdin);
        if (exitCode !== 0) throw new Error(stderr);
        return stdout;
      };
      const { env } = run;
      const name = [env.JUJU_HOOK_NAME, env.JUJU_REMOTE_UNIT].join(' ').trim();
      const json = (line) => JSON.parse(out(`${line} --format=json`));
      return { run, env, name, call, out, json, end: (exitCode = 0) => run.finish({ exitCode }) };
    },
    /** Runs all of one unit's hooks, and gives their names. */
    drain(unit, body?) {
      const names = [];
      for (let hook = h.begin(unit); hook; hook = h.begin(unit)) {
        names.push(hook.name);
        hook.end(body?.(hook) === 1 ? 1 : 0);
      }
      return names;
    },
    /** Gives the hooks that each unit ran. */
    settle(body?) {
      h.startMachines();
      const ran = {};
      for (let unit = h.model.pick(); unit; unit = h.model.pick()) (ran[unit] ??= []).push(...h.drain(unit, body));
      return ran;
    },
    /** Begins a hook of a unit that has nothing else to do. */
    hook(unit) {
      h.model.updateStatus(unit);
      return h.begin(unit);
    },
    /** Runs tools in one hook that succeeds, and gives the last output. */
    do(unit, ...lines) {
      h.drain(unit);
      const hook = h.hook(unit);
      const outputs = lines.map((line) => hook.out(line));
      const { error } = hook.end();
      if (error) throw new Error(error);
      return outputs.at(-1).trim();
    },
  };
  return h;
}

/** Two settled units of web and of db. Relation 0 is web's peers, and 1 joins the two. */
export function related(seed = 1, settings = {}) {
  const h = harness(seed, settings);
  h.model.deploy(web, { units: 2 });
  h.model.deploy(db, { units: 2 });
  h.model.relate('web', 'db');
  h.settle();
  return h;
}
