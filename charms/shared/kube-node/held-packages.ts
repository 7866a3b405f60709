import { waiting, type Step } from 'charmkit';
import type { NodeDeclaration } from './declaration.js';

const RETRY_SECONDS = 30;

/** Debian's packages restart their service when they are upgraded, so an unattended upgrade would do it outside any turn. */
export function holdPackages(...names: [string, ...string[]]): Step<NodeDeclaration> {
  return {
    name: `hold-${names[0]}`,
    inputs: names,
    unshared: true,
    async run({ machine }) {
      const { exitCode, stderr } = await machine.run('apt-mark', ['hold', ...names]);
      return exitCode === 0
        ? undefined
        : waiting(`waiting to hold ${names.join(', ')}: ${stderr.trim()}`, RETRY_SECONDS);
    },
  };
}
