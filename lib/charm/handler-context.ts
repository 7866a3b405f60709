import { describeDelta } from '../workload/diff.js';
import { recognise } from '../workload/inherit.js';
import { viewWith, type Contexts } from './contexts.js';
import type { Declaration, HandlerContext } from './definition.js';
import type { Session } from './session.js';
import { storedSettings } from './stored.js';
import { survey, type AnyPlan } from './survey.js';

export type AnyHandlerContext = HandlerContext<Declaration, unknown, unknown>;

export async function handlerContextOf(session: Session, contexts: Contexts): Promise<AnyHandlerContext> {
  const { charm, workload, tools, hook } = session;
  const { facts, wanted, planFor } = await survey(session, contexts);
  async function differences(given?: unknown): ReturnType<AnyHandlerContext['differences']> {
    const settings = given === undefined ? (wanted ?? session.applied()) : storedSettings(charm, given);
    const plan: AnyPlan = settings ? planFor(settings) : { waiting: ['settings'] };
    await recognise(workload, plan);
    const delta = workload.delta(plan);
    const diff = await describeDelta(workload, delta, plan.inherit?.effective);
    if (plan.inherit) workload.reload();
    return { diff, restarts: delta.restart.map(({ name }) => name) };
  }
  return Object.assign(viewWith(contexts.view, contexts.effects), {
    facts,
    settings: session.applied()?.value,
    differences,
    tools,
    event: hook,
  });
}
