import { rmSync } from 'node:fs';
import { cloudCredential } from '../azure/index.js';
import { CommandError } from '../errors.js';
import { CONTROLLER_NAME, type Home } from '../home.js';
import { changeModelConfig, MODEL_DEFAULTS } from '../model-config.js';
import { serveAgentSocket } from './agent-socket.js';
import type { Cloud } from './fleet.js';
import { ModelRunner } from './model-runner.js';
import { progressOf } from './progress.js';

/** The models. Their machines share one network and one Azure stand-in. */
export class Controller {
  readonly #runners = new Map<string, ModelRunner>();
  readonly serveAgent = serveAgentSocket;

  constructor(
    readonly home: Home,
    readonly cloud: Cloud,
  ) {
    this.addModel(home.model(), {});
  }

  get runners(): ModelRunner[] {
    return [...this.#runners.values()];
  }

  runner(model: string): ModelRunner {
    const runner = this.#runners.get(model);
    if (!runner) throw new CommandError(`model ${CONTROLLER_NAME}:admin/${model} not found`);
    return runner;
  }

  /** Call after anything that may have changed a model. Its relations may carry the change to any other. */
  changed(): void {
    for (const runner of this.#runners.values()) runner.stepSoon();
  }

  /** As after `juju update-credential`: no hook runs. */
  renewCredential(): void {
    for (const { model } of this.runners) model.configureModel({ cloud: cloudCredential(this.cloud.azure) });
  }

  addModel(name: string, changes: Record<string, unknown>): void {
    if (this.#runners.has(name)) throw new CommandError(`model "${name}" for admin already exists (already exists)`);
    const runner = new ModelRunner(this, name, changeModelConfig(MODEL_DEFAULTS, changes));
    const [sibling] = this.runners;
    if (sibling) runner.model.joinController(sibling.model);
    this.#runners.set(name, runner);
    this.home.recordModels([...this.#runners.keys()]);
  }

  /** Without `force`, the units run their last hooks first, and one that fails there stops the removal. */
  async destroyModel(name: string, force: boolean): Promise<void> {
    const runner = this.runner(name);
    const { model } = runner;
    for (const offer of model.offers()) model.removeOffer(offer.name, { force: true });
    for (const saas of model.saas()) model.removeSaas(saas.name, { force });
    for (const application of model.applications()) model.removeApplication(application.name, { force });
    this.changed();
    await runner.until(() => model.units().length === 0 || progressOf(runner).failed.length > 0, Infinity);
    if (model.units().length > 0) {
      const heading = `cannot destroy model "${name}"; run resolved on these, or give --force:`;
      throw new CommandError([heading, ...progressOf(runner).failed].join('\n  '));
    }
    for (const { id } of model.machines()) model.removeMachine(id, { force: true });
    await runner.until(() => runner.busyMachines.length === 0, Infinity);
    // Another command may have destroyed it meanwhile.
    if (this.#runners.get(name) !== runner) return;
    model.leaveController();
    this.#runners.delete(name);
    this.home.recordModels([...this.#runners.keys()]);
    for (const suffix of ['', '.old']) rmSync(this.home.debugLog(name) + suffix, { force: true });
  }
}
