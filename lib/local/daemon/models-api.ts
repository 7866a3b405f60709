import type { Settings } from '../input/settings.js';
import type { Controller } from './controller.js';

export interface ModelSummary {
  name: string;
  uuid: string;
  cloud: string;
  region?: string;
  machines: number;
  units: number;
}

/** What the command can ask of the daemon without naming a model to work in. */
export class ModelsApi {
  readonly #controller: Controller;

  constructor(controller: Controller) {
    this.#controller = controller;
  }

  addModel({ name, config }: { name: string; config: Settings }): void {
    this.#controller.addModel(name, config);
  }

  destroyModel({ name, force }: { name: string; force: boolean }): Promise<void> {
    return this.#controller.destroyModel(name, force);
  }

  models(): ModelSummary[] {
    return this.#controller.runners.map(({ model }) => {
      const { name, uuid, cloud } = model.settings;
      const counts = { machines: model.machines().length, units: model.units().length };
      return { name, uuid, cloud: cloud?.name ?? '', region: cloud?.region, ...counts };
    });
  }
}
