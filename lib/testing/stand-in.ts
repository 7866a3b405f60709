import type { JujuBoundary } from '../juju/boundary.js';
import { fileInput } from '../juju/tools.js';
import { ModelError, type Databag } from '../model/index.js';
import type { Engine } from './engine.js';
import { boundaryOf } from './execution.js';

type Endpoints = Record<string, string | { interface: string; scope?: 'global' | 'container'; limit?: number }>;

export interface StandInOptions {
  /** From each endpoint's name to its interface, as in `metadata.yaml`. */
  provides?: Endpoints;
  requires?: Endpoints;
  peers?: Endpoints;
  subordinate?: boolean;
  /** The `options` of `config.yaml`. */
  options?: Record<string, unknown>;
  units?: number;
  to?: readonly string[];
  /** Called for each of its hooks, with the hook tools. */
  onHook?(juju: JujuBoundary): void;
}

/** Runs a hook tool that must succeed. */
export function mustCall(juju: JujuBoundary, tool: string, args: readonly string[], stdin?: string): string {
  const { exitCode, stdout, stderr } = juju.call(tool, args, stdin);
  if (exitCode !== 0) throw new ModelError(`${tool} on ${juju.env.JUJU_UNIT_NAME}: ${stderr.trim()}`);
  return stdout;
}

/**
 * An application with no charm behind it, for the other end of a relation. The test says what it writes.
 * `TestModel.deployStandIn` makes one.
 *
 * @example
 * const database = model.deployStandIn('database', { provides: { db: 'sql' } });
 * const relation = model.relate('site', 'database');
 * await model.settle();
 * database.setAppData(relation, { host: '10.0.0.5' });
 * await model.settle();
 */
export class StandIn {
  readonly name: string;
  readonly #engine: Engine;

  /** @internal */
  constructor(engine: Engine, name: string) {
    this.name = name;
    this.#engine = engine;
  }

  /** Calls `use` with the hook tools of one unit, as `juju exec` would. The default unit is the leader. */
  exec<T>(use: (juju: JujuBoundary) => T, unit = `${this.name}/leader`): T {
    const { model } = this.#engine;
    const { name, application } = model.unit(unit);
    if (application !== this.name) throw new Error(`${name} is not a unit of ${this.name}`);
    this.#engine.catchUp(name);
    const task = model.enqueueExec(name, 'stand-in', { local: true });
    const run = model.begin(name);
    if (!run) throw new Error(`${name} cannot act while a hook runs on its machine`);
    let result: T;
    try {
      result = use(boundaryOf(run));
    } finally {
      run.finish({ exitCode: 0 });
    }
    if (task.status === 'failed')
      throw new Error(`Juju refused the changes of ${name}: ${String(task.results.stderr)}`);
    return result;
  }

  #write(relation: number, bag: Databag, flags: string[], unit?: string): void {
    const args = ['-r', String(relation), ...flags, '--file', '-'];
    this.exec((juju) => mustCall(juju, 'relation-set', args, fileInput(bag)), unit);
  }

  /** Merges into the bag of one unit, or of the leader. An empty value deletes its key. */
  setUnitData(relation: number, bag: Databag, unit?: string): void {
    this.#write(relation, bag, [], unit);
  }

  /** Merges into the application's bag. An empty value deletes its key. */
  setAppData(relation: number, bag: Databag): void {
    this.#write(relation, bag, ['--app']);
  }

  /** Makes a secret of this application and grants it over the relation. Gives its URI. */
  shareSecret(relation: number, content: Databag): string {
    return this.exec((juju) => {
      const uri = juju
        .withFile(JSON.stringify(content), (path) => mustCall(juju, 'secret-add', ['--file', path]))
        .trim();
      mustCall(juju, 'secret-grant', [uri, '-r', String(relation)]);
      return uri;
    });
  }

  /** Gives a secret from `shareSecret` a new revision. */
  updateSecret(uri: string, content: Databag): void {
    this.exec((juju) =>
      juju.withFile(JSON.stringify(content), (path) => mustCall(juju, 'secret-set', [uri, '--file', path])),
    );
  }
}

export function deployStandIn(engine: Engine, name: string, options: StandInOptions): StandIn {
  const { units, to, onHook = () => {}, options: config = {}, ...metadata } = options;
  const source = engine.source(onHook, { metadata: { ...metadata, name }, config: { options: config } });
  engine.applied(engine.model.deploy(source, { units, to }));
  return new StandIn(engine, name);
}
