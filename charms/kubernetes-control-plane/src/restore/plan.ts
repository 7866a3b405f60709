// A suspended unit's plan leaves the cluster's services and steps out. So nothing starts those services again,
// and every one of those steps runs afresh on the new data: tokens, labels and add-ons all come back.
import { waiting, type Stop } from 'charmkit';
import { serviceOf } from '../../../shared/kubernetes/components/component.js';
import { ETCD_SERVICE } from '../../../shared/kubernetes/components/etcd.js';
import { peerUrl } from '../../../shared/kubernetes/etcd.js';
import { hasQuorum, siteOf, tlsOnMachine } from '../etcd/client.js';
import { ETCD_READY } from '../etcd/plan.js';
import { adminApi, type ClusterIdentity } from '../identity.js';
import { ACCESS_READY } from '../steps.js';
import type { ControlPlanePart, ControlPlaneStep, Input, StepContext } from '../types.js';
import { removeFormerNode } from './former-node.js';
import { hasLostFounder } from './founder.js';
import { dutyOf, type Restore } from './state.js';
import { found, suspend, join, resume, startAgain, stopAll } from './work.js';

const API_SERVER = serviceOf('kube-apiserver');
const LOOK_AGAIN_SECONDS = 3;
/** No hook tells if a founder that has departed is then removed with `--force`. */
const WAIT_SECONDS = 30;

/** No other unit gives up its data before the new etcd serves, so a restore whose founder is gone can be given up. */
async function awaitFounder(context: StepContext, restore: Restore, founder: string): Promise<Stop | void> {
  if (hasLostFounder(context)) {
    context.log(`the restore is given up, since ${founder} was removed`, 'WARNING');
    return void context.setAppState({ restore: { ...restore, open: undefined } });
  }
  const site = siteOf(context, tlsOnMachine(context.machine));
  const { address, 'etcd-restore': data } = context.relations.peer[0]?.bagOf(founder).data ?? {};
  if (data !== restore.number || address === undefined || !(await hasQuorum(site, peerUrl(address))))
    return waiting(`restoring: waiting for ${founder} to start the new etcd`, LOOK_AGAIN_SECONDS);
  context.setAppState({ restore: { ...restore, open: undefined, done: restore.number } });
}

/** Each unit gives a restore up by itself, since the founder may be a leader that needs their votes in order to leave. */
function restoreOf({ appState: { restore }, facts }: Input): Restore | undefined {
  return restore && facts.backup.hasLostFounder ? { ...restore, open: undefined } : restore;
}

function leaderSteps({ unit, appState: { restore } }: Input): ControlPlaneStep[] {
  const founder = restore?.open?.founder;
  if (!unit.leader || !restore || founder === undefined) return [];
  const run: ControlPlaneStep['run'] = (context) => awaitFounder(context, restore, founder);
  // The other units wait for this step, and no step runs during a turn. So it goes ahead of any change.
  return [{ name: 'restore-await-etcd', inputs: restore, when: 'ahead', run }];
}

const suspendStep = (restore: Restore | undefined): ControlPlaneStep => ({
  name: 'restore-suspend',
  inputs: restore,
  run: suspend,
});

/** What takes the place of the cluster's services and steps, if anything does. */
export function suspendedPart(input: Input, address: string): ControlPlanePart | undefined {
  const { unit, facts } = input;
  const restore = restoreOf(input);
  const { ownRestore, wasImported } = facts.backup;
  if (wasImported && !restore?.open && restore?.done === undefined) {
    const command = `juju run ${unit.application}/leader restore snapshot=PATH`;
    return { blocked: [`this cluster waits for its data; run: ${command}`], waiting: ['waiting for a snapshot'] };
  }
  const duty = dutyOf(unit.name, restore, ownRestore);
  if (!restore || duty === 'run') return undefined;
  // No step runs during a turn, and a turn needs the whole plan to end. So the plan is cut short only after this step.
  if (!ownRestore.suspended)
    return facts.ownMember ? undefined : { steps: [suspendStep(restore)], waiting: ['restoring'] };

  const work = {
    found: (context: StepContext) => found(context, restore, address),
    join: (context: StepContext) => join(context, restore),
    wait: async () => undefined,
    resume,
  }[duty];
  const own: ControlPlaneStep = {
    name: `restore-${duty}`,
    inputs: restore,
    run: async (context) => (await stopAll(context)) ?? work(context),
  };
  const progress = restore.open ? `waiting for ${restore.open.founder} to start the new etcd` : 'joining the new etcd';
  return { steps: [own, ...leaderSteps(input)], waiting: [`restoring: ${progress}`], wakeAfter: WAIT_SECONDS };
}

/** For a unit that is not suspended: the step that suspends it, or those that start its services on the new data. */
export function restorePart(input: Input, identity: ClusterIdentity): ControlPlanePart {
  const { unit, facts } = input;
  const restore = restoreOf(input);
  if (!restore || !facts.ownMember) return {};
  const { ownRestore, wasImported } = facts.backup;
  if (dutyOf(unit.name, restore, ownRestore) !== 'run') return { steps: [suspendStep(restore)] };

  const { stale = [] } = ownRestore;
  const start = (name: string, after: string[], isMeant: (service: string) => boolean): ControlPlaneStep[] => {
    const services = stale.filter(isMeant);
    return services.length === 0
      ? []
      : [{ name, inputs: services, after, run: (context) => startAgain(context, services) }];
  };
  const cleanUp: ControlPlaneStep = {
    name: 'restore-remove-former-node',
    inputs: null,
    after: [ACCESS_READY],
    run: ({ machine }) => removeFormerNode(adminApi(machine, identity), unit.name, facts.host.nodeName),
  };
  return {
    steps: [
      ...start('restore-start-etcd', [], (service) => service === ETCD_SERVICE),
      ...leaderSteps(input),
      ...start('restore-start-api', [ETCD_READY], (service) => service === API_SERVER),
      ...start(
        'restore-start-clients',
        [ACCESS_READY],
        (service) => service !== ETCD_SERVICE && service !== API_SERVER,
      ),
      ...(wasImported ? [cleanUp] : []),
    ],
  };
}
