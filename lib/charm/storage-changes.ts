import { isComplete, type AnyPlan } from '../plan/plan.js';
import { nameOf } from '../workload/resources.js';
import { giveUpService } from '../workload/rollback.js';
import type { Workload } from '../workload/workload.js';
import { attachedOf } from './attached.js';
import { viewWith, type Contexts } from './contexts.js';
import type { Session } from './session.js';
import { takeSurvey } from './survey.js';

/**
 * Stops the services that the plan has only with the storage that is detaching. That takes no turn, since Juju unmounts
 * the storage after this hook and waits for nothing.
 */
export async function stopServicesOnStorage(session: Session, contexts: Contexts): Promise<void> {
  const { workload } = session;
  const { journal } = workload;
  const { applied } = journal.record;
  if (!applied || !session.charm.storage) return;
  const stillAttached = viewWith(contexts.view, { ...contexts.effects, ...attachedOf(session, '') });
  const before = (await takeSurvey(session, { ...contexts, context: stillAttached })).planFor(applied);
  const after = (await takeSurvey(session, contexts)).planFor(applied);
  for (const { name } of before.services?.toReversed() ?? []) {
    if (after.services?.some((service) => service.name === name)) continue;
    if (journal.isInService(name)) journal.withoutStorageRevised([...(journal.record.withoutStorage ?? []), name]);
    await workload.stop(name);
    giveUpService(workload, name, after, `${name} lost its storage`);
  }
}

/** Such a service no longer counts as down once it is back, or once a whole plan does without it. */
export function reviewServicesWithoutStorage({ journal }: Workload, plan: AnyPlan): void {
  const { withoutStorage } = journal.record;
  if (!withoutStorage) return;
  const isWanted = (name: string): boolean => !isComplete(plan) || !!plan.services?.some((each) => each.name === name);
  journal.withoutStorageRevised(withoutStorage.filter((name) => isWanted(name) && !journal.isInService(name)));
}

/** What was written under a mount leaves with the storage, or is covered by it. Nobody has edited it, and it must stay. */
export function forgetFilesUnderMount({ hook, workload: { journal } }: Session): void {
  const mount = hook.storage?.location;
  if (!mount) return;
  journal.forgotten(Object.keys(journal.record.resources).filter((key) => `${nameOf(key)}/`.startsWith(`${mount}/`)));
}
