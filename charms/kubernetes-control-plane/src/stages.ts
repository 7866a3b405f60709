// The leader takes a change from stage to stage, and keeps its place in `appState`. A stage is a rollout, which is over
// when all units agree on its settings, or work on the cluster, which is safe to repeat, or the one and then the other.
import { isStop, type Stop } from 'charmkit';
import { withTitle } from '../../shared/kubernetes/addons/cluster.js';
import { ACCESS_READY } from './steps.js';
import type { ControlPlaneStep, Input, StepContext } from './types.js';

type AppState = Input['appState'];

/** Moves to a stage, with nothing to do first. */
export function recordStep(name: string, next: AppState): ControlPlaneStep {
  return { name, inputs: next, run: async ({ setAppState }) => void setAppState(next) };
}

export interface StageWork {
  name: string;
  /** Where the change stands. The work is done once for each value. */
  state: unknown;
  /** Goes before the reason why the work has stopped. */
  progress: string;
  /** May use `must`. Gives what to record, once the work is done. */
  run(context: StepContext): Promise<AppState | Stop>;
}

export function workStep({ name, state, progress, run }: StageWork): ControlPlaneStep {
  return {
    name,
    inputs: state,
    after: [ACCESS_READY],
    async run(context) {
      const outcome = await withTitle(progress, () => run(context));
      if (isStop(outcome)) return outcome;
      context.setAppState(outcome);
    },
  };
}
