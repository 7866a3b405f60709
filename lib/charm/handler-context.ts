import { describeDelta } from '../workload/diff.js';
import { recognise } from '../workload/inherit.js';
import { viewWith, type Contexts } from './contexts.js';
import type { Declaration, HandlerContext } from './definition.js';
import type { Session } from './session.js';
import { storedSettings } from './stored.js';
import { takeSurvey, type CharmPlan } from './survey.js';

export type AnyHandlerContext = HandlerContext<Declaration, unknown, unknown>;

export async function handlerContextOf(session: Session, contexts: Contexts): Promise<AnyHandlerContext> {
  const { charm, tools, hook } = session;
  const { applied } = session.workload.journal.record;
  const { facts, wanted, planFor } = await takeSurvey(session, contexts);
  async function differences(given?: unknown): ReturnType<AnyHandlerContext['differences']> {
    const settings = given === undefined ? (wanted ?? applied) : storedSettings(charm, given);
    const plan: CharmPlan = settings ? planFor(settings) : { waiting: ['settings'] };
    const workload = session.workload.draft();
    await recognise(workload, plan);
    const delta = workload.delta(plan);
    const diff = await describeDelta(workload, delta, plan.inherit?.effective);
    return { diff, restarts: delta.restart.map(({ name }) => name) };
  }
  return Object.assign(viewWith(contexts.view, contexts.effects), {
    facts,
    settings: applied?.value,
    agreed: (session.agreedSettings() ?? applied)?.value,
    differences,
    tools,
    event: hook,
  });
}
