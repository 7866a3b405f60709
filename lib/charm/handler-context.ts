import { describeDelta } from '../workload/diff.js';
import { viewWith, type Contexts } from './contexts.js';
import type { Declaration, HandlerContext } from './definition.js';
import type { Session } from './session.js';
import { storedSettings } from './stored.js';
import { survey } from './survey.js';

export type AnyHandlerContext = HandlerContext<Declaration, unknown, unknown>;

export async function handlerContextOf(session: Session, contexts: Contexts): Promise<AnyHandlerContext> {
  const { charm, workload, tools, juju } = session;
  const { facts, wanted, planFor } = await survey(session, contexts);
  async function differences(given?: unknown): ReturnType<AnyHandlerContext['differences']> {
    const settings = given === undefined ? (wanted ?? session.applied()) : storedSettings(charm, given);
    const delta = workload.delta(settings ? planFor(settings) : { waiting: ['settings'] });
    return { diff: await describeDelta(workload, delta), restarts: delta.restart.map(({ name }) => name) };
  }
  return Object.assign(viewWith(contexts.view, contexts.effects), {
    facts,
    settings: session.applied()?.value,
    differences,
    tools,
    env: juju.env,
  });
}
