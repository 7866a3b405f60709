// A rotation's share of the plan. The credentials themselves reach the programs through `identityAt`.
import { isStop, waiting } from 'charmkit';
import { combineParts } from '../../../shared/kube-node/parts.js';
import type { ControlPlane } from '../declaration.js';
import { adminCluster, type ClusterIdentity } from '../identity.js';
import { recordStep, workStep, type StageWork } from '../stages.js';
import { ACCESS_READY } from '../steps.js';
import type { ControlPlanePart, ControlPlaneStep, Input } from '../types.js';
import { borrowing } from './borrowed.js';
import { hasNext, newCredentials, NO_KEY } from './credentials.js';
import { draftRecord } from './facts.js';
import { otherOwner } from './ownership.js';
import { rewriteBorrowed, tidyRestored } from './restored.js';
import * as stages from './stages.js';
import type { Rotation, RotationState } from './stages.js';
import { absentee, stampsOf } from './units.js';
import { workOn } from './work.js';

const NAME = 'rotation';
/** No hook tells the owner that Juju has committed its secret. */
const COMMIT_RECHECK_SECONDS = 2;
const ABSENTEE_RECHECK_SECONDS = 60;

function stageSteps(input: Input, identity: ClusterIdentity, state: RotationState, change: Rotation): ControlPlanePart {
  const { stage } = change;
  const { content } = identity;
  if (stage === 'prepare' || stage === 'finish') {
    const isStored = hasNext(content, change) === (stage === 'prepare');
    if (isStored) return { steps: [recordStep('note-rotation', { rotation: stages.nextStage(state, change) })] };
    const make: ControlPlaneStep = {
      name: 'make-credentials',
      inputs: change.id,
      run: async ({ machine }) =>
        draftRecord.write(machine, { id: change.id, content: await newCredentials(content, change, machine.now()) }),
    };
    const isDue = stage === 'prepare' && input.facts.rotation.draft?.id !== change.id;
    return { steps: isDue ? [make] : [], wakeAfter: COMMIT_RECHECK_SECONDS };
  }
  if (stages.stampOf(input.agreed.rotation) !== stages.stampOf(stages.rotationSettings(state))) return {};
  const run: StageWork['run'] = async (context) => {
    const cluster = adminCluster(context.machine, identity);
    const outcome = await workOn(stage, { context, cluster, identity, state, change });
    return isStop(outcome) ? outcome : { rotation: stages.nextStage(state, { ...change, ...(outcome ?? {}) }) };
  };
  return { steps: [{ ...workStep({ name: NAME, state, progress: stages.progressOf(change), run }), unshared: true }] };
}

/** Turning encryption on or off is a rotation from no key, or to none. */
function encryptionSteps(input: Input, identity: ClusterIdentity, state: RotationState): ControlPlaneStep[] {
  const { facts, settings, model } = input;
  const { encrypts } = facts.rotation;
  const isEncrypted = identity.content['encryption-key'] !== undefined;
  if (encrypts === 'auto' || encrypts === String(isEncrypted)) return [];
  if (otherOwner('encryption-key', facts, [settings.apiFlags])) return [];
  const order = { what: ['encryption-key' as const], key: isEncrypted ? NO_KEY : undefined, skip: [] };
  const run: StageWork['run'] = async (context) => {
    const obstacle = absentee(stampsOf(context, order), []);
    if (obstacle) return waiting(obstacle, ABSENTEE_RECHECK_SECONDS);
    return { rotation: stages.beginRotation(state, model.uuid, order) };
  };
  return [{ ...workStep({ name: NAME, state, progress: `encrypt-secrets is ${encrypts}`, run }), unshared: true }];
}

function restingSteps(input: Input, identity: ClusterIdentity, state: RotationState): ControlPlaneStep[] {
  const tidied = input.appState.restore?.done;
  if (tidied === state.tidied) return encryptionSteps(input, identity, state);
  const run: StageWork['run'] = async (context) =>
    (await tidyRestored(context, input, identity)) ?? { rotation: { ...state, tidied } };
  return [{ ...workStep({ name: NAME, state: tidied, progress: 'after the restore', run }), unshared: true }];
}

/** While there is one, a rotation stands still. So the old key is not gone before the Secrets are rewritten again. */
function borrowingStep(input: Input, identity: ClusterIdentity): ControlPlaneStep | undefined {
  const borrowedKeys = borrowing(input);
  const { number, names } = borrowedKeys;
  if (names.length === 0) return undefined;
  if (number !== input.appState.borrowedKeys?.number) return recordStep('note-borrowed-keys', { borrowedKeys });
  // The API servers do not all write with one key until that stage is over.
  if (input.appState.rotation?.change?.stage === 'switch') return undefined;
  const run: StageWork['run'] = async (context) =>
    (await rewriteBorrowed(context, input, identity)) ?? { borrowedKeys: { number, names: [] } };
  const progress = 'rewriting the Secrets that are under an older key';
  return { ...workStep({ name: 'give-back-keys', state: number, progress, run }), unshared: true };
}

function leaderPart(input: Input, identity: ClusterIdentity): ControlPlanePart {
  // The founder tells the older keys in its data by this stage.
  if (input.appState.restore?.open) return {};
  const step = borrowingStep(input, identity);
  if (step) return { steps: [step] };
  const state = input.appState.rotation ?? stages.NEVER_ROTATED;
  const { change } = state;
  if (!change) return { steps: restingSteps(input, identity, state) };
  return { ...stageSteps(input, identity, state, change), message: stages.progressOf(change) };
}

export function rotationPart(input: Input): ControlPlanePart {
  const { unit, relations, settings, appState, facts } = input;
  const rotationStamp = stages.stampOf(settings.rotation);
  const steps: ControlPlaneStep[] = [
    {
      name: 'note-rotation-stamp',
      inputs: rotationStamp,
      after: [ACCESS_READY],
      run: async ({ setState }) => setState({ rotationStamp }),
    },
  ];
  const { draft } = facts.rotation;
  if (draft && appState.rotation?.change?.stage !== 'prepare')
    steps.push({ name: 'forget-draft', inputs: draft.id, run: async ({ machine }) => draftRecord.remove(machine) });
  // The leader's work goes by the stage, even if this unit was skipped and is in an earlier phase.
  const { identity } = facts;
  const isLeading = identity && unit.leader && relations.peer.length > 0;
  return combineParts<ControlPlane>({ steps }, isLeading ? leaderPart(input, identity) : {});
}
