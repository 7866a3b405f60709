import { digest, waiting, keepTrying, combine, type Stop } from 'charmkit';
import { RELOADER } from '../../shared/kubernetes/reloader/config.js';
import {
  reloaderDaemon,
  reloaderTrouble,
  RELOADER_IDENTITY,
  RELOADER_RIGHTS,
  switchOff,
  switchOn,
} from '../../shared/kubernetes/reloader/install.js';
import { createToken, deleteToken, tokenFor } from '../../shared/kubernetes/tokens.js';
import type { ControlPlane } from './declaration.js';
import { adminApi, type ClusterIdentity } from './identity.js';
import { ACCESS_READY, RECHECK_SECONDS } from './steps.js';
import type { ControlPlanePart, ControlPlaneStep, Input, StepContext } from './types.js';

const STEP = 'reload-workloads';

const watchReloader: ControlPlaneStep = {
  name: 'watch-reloader',
  inputs: null,
  after: [RELOADER],
  everySeconds: RECHECK_SECONDS,
  unshared: true,
  async run(context) {
    const stop = await keepTrying(context, 2, () => reloaderTrouble(context.machine));
    return stop && waiting(stop.message, 15);
  },
};

/** Every unit runs a copy, so workloads are followed while any unit is up. */
export function reloaderPart({ settings, unit }: Input, identity: ClusterIdentity): ControlPlanePart {
  const mode = settings.reloadWorkloads;
  const { tokenSeed } = identity;
  function run(context: StepContext): Promise<Stop | void> {
    const api = adminApi(context.machine, identity);
    return keepTrying(context, 3, async () => {
      const failure =
        mode === 'off'
          ? ((await switchOff(api)) ?? (await deleteToken(api, tokenSeed, RELOADER_IDENTITY)))
          : ((await switchOn(api, mode)) ?? (await createToken(api, tokenSeed, RELOADER_IDENTITY)));
      return failure && `waiting to apply reload-workloads=${mode}: ${failure.message}`;
    });
  }
  // Only the leader repeats the step. In a halted rollout, units with different modes would otherwise keep overwriting
  // each other.
  const everySeconds = unit.leader ? RECHECK_SECONDS : undefined;
  return combine<ControlPlane>(
    {
      steps: [
        { name: STEP, inputs: [mode, RELOADER_RIGHTS, digest(tokenSeed)], after: [ACCESS_READY], everySeconds, run },
      ],
    },
    mode === 'off' ? {} : reloaderDaemon(tokenFor(tokenSeed, RELOADER_IDENTITY), [STEP]),
    mode === 'off' ? {} : { steps: [watchReloader] },
  );
}
