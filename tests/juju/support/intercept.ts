import type { Model } from './model.js';

/** A script that runs before each call of one hook tool, to hold a race open or to cause a failure. */
export class Interception {
  private readonly link: string;
  private readonly directory: string;

  constructor(
    private readonly model: Model,
    private readonly machine: string,
    unit: string,
    private readonly tool: string,
  ) {
    this.link = `/var/lib/juju/tools/unit-${unit.replace('/', '-')}/${tool}`;
    this.directory = `/var/lib/intercepted/${tool}`;
  }

  /** `script` runs in a directory of its own, where `shell` runs too. */
  async begin(script: string): Promise<void> {
    const { link, directory, tool } = this;
    // The real program tells by its name which tool it is.
    const wrapper = `#!/bin/bash\n(cd ${directory}\n${script}\n) >/dev/null </dev/null\nexec ${directory}/${tool} "$@"`;
    await this.model.onMachine(
      this.machine,
      `set -e; mkdir -p ${directory}; cd ${directory}; ln -s "$(readlink -f ${link})" ${tool}
      cat >wrapper <<'END'\n${wrapper}\nEND
      chmod +x wrapper; ln -sfn ${directory}/wrapper ${link}`,
    );
  }

  shell(script: string): Promise<string> {
    return this.model.onMachine(this.machine, `cd ${this.directory}; ${script}`);
  }

  async end(): Promise<void> {
    await this.shell(`ln -sfn "$(readlink ${this.tool})" ${this.link}`);
  }
}
