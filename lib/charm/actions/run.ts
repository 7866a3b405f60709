import { blocked, isStop, type Stop } from '../../plan/outcome.js';
import { rolloutStatus } from '../../rollout/overview.js';
import { pause, restart, resume, retry } from '../../rollout/steer.js';
import { actionsOf, type builtInActions } from '../built-ins.js';
import { contextsOf } from '../contexts.js';
import type { ActionResults } from '../definition.js';
import { handlerContextOf } from '../handler-context.js';
import { paramsValidator } from '../params.js';
import { participantOf } from '../participant.js';
import type { Session } from '../session.js';
import type { Values } from '../stored.js';
import { takeSurvey } from '../survey.js';
import { preview } from './preview.js';
import { showConfig } from './show-config.js';
import { optionNotes } from '../option-history.js';

type Outcome = ActionResults | Stop | void;
type Handler = (session: Session, params: Values) => Outcome | Promise<Outcome>;

/** On another unit, it gives the command for the leader, with its parameters. */
function onLeader(handler: Handler): Handler {
  return (session, params) => {
    if (session.isLeader()) return handler(session, params);
    const { application, name } = session.hook;
    const words = Object.entries(params).map(([key, value]) => {
      const text = String(value).trim();
      return ` ${key}=${/^[\w./-]{1,200}$/.test(text) ? text : '<value>'}`;
    });
    return blocked(`only the leader can do this; run: juju run ${application}/leader ${name}${words.join('')}`);
  };
}

async function showRollout(session: Session): Promise<Outcome> {
  const self = participantOf(session);
  const { applied } = session.workload.journal.record;
  const notes = optionNotes(session);
  if (!applied || !self.hasRole('watches')) return rolloutStatus(self, notes);
  return rolloutStatus(self, notes, (await takeSurvey(session, contextsOf(session))).planFor(applied));
}

const builtIn: Record<string, Handler | undefined> = {
  preview,
  'show-config': showConfig,
  'rollout-status': showRollout,
  'rollout-pause': onLeader((session) => pause(participantOf(session))),
  'rollout-resume': onLeader((session) => resume(participantOf(session))),
  'rollout-retry': onLeader((session, { skip }) => retry(participantOf(session), skip as string | undefined)),
  'rollout-restart': onLeader((session, { service }) =>
    restart(participantOf(session), session.workload.journal.services(), service as string | undefined),
  ),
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
