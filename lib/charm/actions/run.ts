import { blocked, isStop, type Stop } from '../../plan/outcome.js';
import { actionsOf, type builtInActions } from '../built-ins.js';
import { contextsOf } from '../contexts.js';
import type { ActionResults } from '../definition.js';
import { handlerContextOf } from '../handler-context.js';
import { paramsValidator } from '../params.js';
import type { Session } from '../session.js';
import type { Values } from '../stored.js';
import { preview } from './preview.js';
import { rolloutStatus } from './rollout-status.js';
import { showConfig } from './show-config.js';
import { pause, restart, resume, retry } from './steer.js';

type Outcome = ActionResults | Stop | void;
type Handler = (session: Session, params: Values) => Outcome | Promise<Outcome>;

const builtIn: Record<string, Handler | undefined> = {
  preview,
  'show-config': showConfig,
  'rollout-status': rolloutStatus,
  'rollout-pause': pause,
  'rollout-resume': resume,
  'rollout-retry': retry,
  'rollout-restart': restart,
} satisfies Record<keyof typeof builtInActions, Handler>;

function flatten(results: ActionResults, prefix = ''): [string, string][] {
  return Object.entries(results).flatMap(([key, value]): [string, string][] => {
    if (value === undefined) return [];
    return typeof value === 'object' ? flatten(value, `${prefix}${key}.`) : [[prefix + key, String(value)]];
  });
}

async function perform(session: Session, params: Values): Promise<Outcome> {
  const { charm, hook } = session;
  const context = (): ReturnType<typeof handlerContextOf> => handlerContextOf(session, contextsOf(session));
  const handler = builtIn[hook.name];
  if (!handler) return charm.run?.[hook.name]?.(await context(), params as Record<string, never>);
  const outcome = await handler(session, params);
  const explain = charm.explain?.[hook.name as 'show-config'];
  return explain && outcome && !isStop(outcome) ? { ...outcome, ...(await explain(await context())) } : outcome;
}

export async function runAction(session: Session): Promise<void> {
  const { charm, hook, tools, redactor } = session;
  const declared = actionsOf(charm)[hook.name];
  const params = tools.actionGet();
  const [problem] = declared ? paramsValidator(declared)(params) : ['this charm has no such action'];
  const outcome =
    problem === undefined ? await perform(session, params) : blocked(`cannot run ${hook.name}: ${problem}`);
  if (isStop(outcome)) return tools.actionFail(redactor.scrub(outcome.message));
  const results = flatten(outcome ?? {}).map(([key, value]) => [
    key,
    declared?.revealsSecrets ? value : redactor.scrub(value),
  ]);
  tools.actionSet(Object.fromEntries(results) as Record<string, string>);
}
