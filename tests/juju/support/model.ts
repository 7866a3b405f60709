import { afterAll, beforeAll } from '@jest/globals';
import { randomBytes } from 'node:crypto';
import type { ModelStatus, UnitStatus } from '../../../lib/local/views/status.js';
import type { TaskView } from '../../../lib/local/views/tasks.js';
import { eventually } from '../../e2e/support/controller.js';
import { type CallOptions, type Client, type Outcome, useClient } from './client.js';

/** Long enough for a cloud to boot machines, or to delete them. */
export const SLOW_MS = 1_200_000;

/** Machines that exist already, for a cloud that cannot make any. Each is used once. */
const placements = process.env.JUJU_MACHINES?.split(/[\s,]+/).filter(Boolean);

const BASE = 'ubuntu@24.04';

/** The flags that deploy to these machines. Without a base, Juju takes its own default, which varies by version. */
export const onto = (...machines: string[]): string[] => ['--to', machines.join(','), '--base', BASE];

/** A model that the tests made, driven only with commands that Juju and juju-local share. */
export class Model {
  constructor(
    readonly client: Client,
    readonly name: string,
  ) {}

  /** Runs a command in this model, whatever its exit code. */
  attempt([command, ...args]: string[], options?: CallOptions): Promise<Outcome> {
    return this.client.attempt([command, '-m', this.name, ...args], options);
  }

  /** Runs a command in this model, and gives its stdout. Throws unless it exits with 0. */
  async juju(command: string, ...args: string[]): Promise<string> {
    return (await this.client.run([command, '-m', this.name, ...args])).stdout;
  }

  async status(): Promise<ModelStatus> {
    return JSON.parse(await this.juju('status', '--format=json'));
  }

  async units(): Promise<Record<string, UnitStatus>> {
    const { applications } = await this.status();
    return Object.assign({}, ...Object.values(applications).map(({ units }) => units));
  }

  async #addMachine(where = placements ? placements.splice(0, 1) : ['--base', BASE], tries = 5): Promise<string> {
    if (where.length === 0)
      throw new Error('JUJU_MACHINES has too few unused machines; see docs/how-to/test-on-juju.md');
    const { exitCode, shown } = await this.attempt(['add-machine', ...where]);
    if (shown.includes('machine is already provisioned')) return this.#addMachine();
    // Juju can abort one of several additions that are made at once. It has then not touched the machine.
    if (shown.includes('transaction aborted') && tries > 1) return this.#addMachine(where, tries - 1);
    const id = /created machine (\d+)/.exec(shown)?.[1];
    if (exitCode !== 0 || id === undefined) throw new Error(`juju add-machine ${where.join(' ')} failed\n${shown}`);
    return id;
  }

  /** Adds machines, and gives their numbers once they take commands. */
  async addMachines(count: number): Promise<string[]> {
    const ids = (await Promise.all(Array.from({ length: count }, () => this.#addMachine()))).sort();
    const started = async () => {
      const { machines } = await this.status();
      return ids.every((id) => machines[id]['juju-status'].current === 'started');
    };
    await eventually('the machines to start', started, SLOW_MS);
    return ids;
  }

  /** Runs bash as root on machines, without waiting for their hooks. Gives each one's output, in the same order. */
  async onMachines(ids: string[], script: string): Promise<string[]> {
    // Juju runs a machine's commands as `ubuntu`, and juju-local as root.
    const asRoot = `$([ $(id -u) = 0 ] || echo sudo) bash -c '${script.replaceAll("'", "'\\''")}'`;
    const args = ['--machine', ids.join(','), '--format=json', '--', asRoot];
    const tasks: Record<string, TaskView> = JSON.parse(await this.juju('exec', ...args));
    return ids.map((id) => String(tasks[id].results.stdout ?? '').replace(/\n$/, ''));
  }

  async onMachine(id: string, script: string): Promise<string> {
    return (await this.onMachines([id], script))[0];
  }
}

/** Makes a model for each purpose before the tests of the enclosing file, and removes them afterwards. */
export const useModels = (...purposes: string[]): Model[] => useModelsWith(undefined, ...purposes);

/** The same, with the flags to bootstrap with if the controller is juju-local. */
export function useModelsWith(bootstrapArgs: string[] | undefined, ...purposes: string[]): Model[] {
  const made: Model[] = [];
  // Jest runs these in the order of their definition, and the models must go before juju-local's controller does.
  afterAll(async () => {
    for (const { client, name } of made) {
      await client.run(['destroy-model', name, '--no-prompt', '--force', '--no-wait', '--destroy-storage']);
    }
  }, SLOW_MS);
  const client = useClient(bootstrapArgs);
  const models = purposes.map((purpose) => new Model(client, `charmkit-${purpose}-${randomBytes(3).toString('hex')}`));
  beforeAll(async () => {
    for (const model of models) {
      await client.run(['add-model', model.name, '--no-switch']);
      made.push(model);
    }
  }, SLOW_MS);
  return models;
}
