import { blocked, digest, waiting, type Step } from 'charmkit';
import type { Declared } from './declaration.js';

const DEFAULT_SECONDS = { waiting: 5, blocked: 60 };

/**
 * A step that has stopped is run by every hook. This repeats its last verdict until its time has come, so a burst of
 * hooks is not a burst of calls, and Azure's `Retry-After` is kept to. `update-status` tries a blocked step at once.
 */
export function patient(step: Step<Declared>): Step<Declared> {
  return {
    ...step,
    async run(context) {
      const inputs = digest(step.inputs);
      const { [step.name]: last, ...others } = context.state.stopped ?? {};
      const left = last?.inputs === inputs ? Math.floor((last.until - context.machine.now()) / 1000) : 0;
      if (last?.kind === 'waiting' && left > 0) return waiting(last.message, left);
      if (last && left > 0 && !context.thorough) return blocked(last.message, left);
      const stop = await step.run(context);
      if (stop) {
        const { kind, message, retrySeconds = DEFAULT_SECONDS[kind] } = stop;
        others[step.name] = { inputs, kind, message, until: context.machine.now() + retrySeconds * 1000 };
      }
      if (stop || last) context.setState({ stopped: others });
      return stop;
    },
  };
}
