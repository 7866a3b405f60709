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
  const { applied } = workload.journal.record;
  if (!applied || !session.charm.storage) return;
  const servicesIn = async (given: Contexts): Promise<string[]> =>
    ((await takeSurvey(session, given)).planFor(applied).services ?? []).map(({ name }) => name);
  const stillAttached = viewWith(contexts.view, { ...contexts.effects, ...attachedOf(session, '') });
  const [before, after] = [await servicesIn({ ...contexts, context: stillAttached }), await servicesIn(contexts)];
  for (const name of before.reverse()) if (!after.includes(name)) await workload.stop(name);
}
