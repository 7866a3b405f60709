// The worker's part in a rotation. New credentials reach it as a repair, and it says when it runs with them.
import { digest, type MachineReader, type PlanInput, type Step } from 'charmkit';
import { NO_ROTATION } from '../../shared/interfaces/kube-control.js';
import type { Part } from '../../shared/kube-node/parts.js';
import { PATHS } from '../../shared/kubernetes/paths.js';
import type { WorkerCredentials } from './control-plane.js';
import type { Worker } from './declaration.js';

const CREDENTIAL_FILES = [
  PATHS.ca,
  PATHS.serverCertificate,
  PATHS.kubeletKubeconfig,
  PATHS.proxyKubeconfig,
  PATHS.podTokenEpoch,
];

/** A stamp that the worker has yet to give back, with the digests of the credentials on its disk, by path. */
export interface PendingStamp {
  stamp: string;
  written: Record<string, string | undefined>;
}

export function observeStamp(
  machine: MachineReader,
  credentials: WorkerCredentials | undefined,
  given: string = NO_ROTATION,
): PendingStamp | undefined {
  const stamp = credentials?.stamp ?? NO_ROTATION;
  if (!credentials || stamp === given) return undefined;
  const files = CREDENTIAL_FILES.map((path) => [path, machine.readFile(path)] as const);
  return { stamp, written: Object.fromEntries(files.map(([path, text]) => [path, text && digest(text)])) };
}

/** No such step runs during a turn, and a rollback restores the old files. So planned files on disk are files in use. */
export function stampPart(
  { facts }: PlanInput<Worker, { pendingStamp?: PendingStamp }, unknown>,
  whole: Part<Worker>,
): Part<Worker> {
  if (!facts.pendingStamp) return {};
  const { stamp, written } = facts.pendingStamp;
  const isAsPlanned = (path: string): boolean => {
    const planned = whole.files?.find((file) => file.path === path);
    return written[path] === (planned && digest(planned.content));
  };
  const note: Step<Worker> = {
    name: 'note-rotation-stamp',
    inputs: stamp,
    run: async ({ setState }) => setState({ rotationStamp: stamp }),
  };
  return CREDENTIAL_FILES.every(isAsPlanned) ? { steps: [note] } : {};
}
