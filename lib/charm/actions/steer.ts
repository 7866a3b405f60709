import { KEYS, type Controls } from '../../rollout/protocol.js';
import { blocked, refuse, type Stop } from '../../plan/outcome.js';
import { clientsOf } from '../clients.js';
import { namesService, ordersOf, ownControls } from '../controls.js';
import type { ActionResults } from '../definition.js';
import type { Session } from '../session.js';
import type { Values } from '../stored.js';

const SKIPS_KEPT = 50;

/** The command for the leader, with its parameters, since without them it would do something else. */
function notLeader({ hook }: Session, params: Values = {}): Stop {
  const words = Object.entries(params).map(([name, value]) => {
    const text = String(value).trim();
    return ` ${name}=${/^[\w./-]{1,200}$/.test(text) ? text : '<value>'}`;
  });
  return blocked(`only the leader can do this; run: juju run ${hook.application}/leader ${hook.name}${words.join('')}`);
}

/** Records the order in peer data, which wakes every unit. */
function order(
  session: Session,
  result: string,
  change: (controls: Controls) => Partial<Controls>,
): ActionResults | Stop {
  const peer = session.peer();
  if (!peer) return blocked('this unit is still being set up; try again when it has started');
  const controls = ownControls(session);
  peer.putJson('app', KEYS.controls, { ...controls, ...change(controls) });
  return { result };
}

type Steer = (session: Session, params: Values) => ActionResults | Stop;

const onLeader =
  (steer: Steer): Steer =>
  (session, params) =>
    session.isLeader() ? steer(session, params) : notLeader(session, params);

export const pause = onLeader((session) =>
  order(session, 'paused; turns that have begun will end', () => ({ paused: true })),
);

export const resume = onLeader((session) => {
  const { pausedBy } = ordersOf(session);
  const { application } = session.hook;
  const lift = (result: string): ActionResults | Stop => order(session, result, () => ({ paused: undefined }));
  if (pausedBy === undefined) return lift(`it was not paused on ${application}`);
  if (pausedBy === application) return lift('resumed');
  const elsewhere = `paused on ${pausedBy}; run: juju run ${pausedBy}/leader rollout-resume`;
  return ownControls(session).paused
    ? lift(`resumed on ${application}, but still ${elsewhere}`)
    : blocked(`the rollout was ${elsewhere}`);
});

export const retry = onLeader((session, params) => {
  const unit = (params.skip as string | undefined)?.trim().toLowerCase();
  const again = ({ retries = 0 }: Controls): Partial<Controls> => ({ retries: retries + 1 });
  if (!unit) return order(session, 'any halted change will be tried again, first on the unit where it failed', again);

  const { units, relations } = session.goalState();
  if (!unit.includes('/') || ![units, ...Object.values(relations)].some((each) => unit in each)) {
    const rule = 'there is no such unit in this application or a related one';
    const remedy = 'give a name from rollout-status, or leave skip out if the unit has been removed';
    return refuse({ option: 'skip', value: params.skip, rule, remedy });
  }
  return order(
    session,
    `the rollout goes on without ${unit}; if that unit comes back, it gets its turn`,
    (controls) => {
      const others = Object.entries(controls.skip ?? {}).filter(([name]) => name !== unit);
      return {
        ...again(controls),
        skip: Object.fromEntries([...others, [unit, String(session.machine.now())]].slice(-SKIPS_KEPT)),
      };
    },
  );
});

/** This unit's own, and those that the leaders of its clients have named. */
function restartable(session: Session): string[] {
  const clients = session.bags(session.charm.rollout?.watches).flatMap((bags) => clientsOf(bags, undefined));
  const theirs = clients.flatMap(({ receipt }) => receipt?.services ?? []);
  return [...new Set([...Object.keys(session.workload.journal.services), ...theirs])];
}

export const restart = onLeader((session, params) => {
  const name = (params.service as string | undefined)?.trim().toLowerCase() || '*';
  const services = restartable(session);
  const forClients = session.charm.rollout?.watches !== undefined;
  const subject = forClients ? 'the related units that report run' : 'this unit runs';
  if (services.length === 0) return blocked(`${subject} no service yet`);
  if (!services.some((service) => namesService(name, service))) {
    const remedy = `name one of ${services.join(', ')}`;
    return refuse({ option: 'service', value: params.service, rule: `${subject} no such service`, remedy });
  }
  const result = `${name === '*' ? 'every service' : name} will restart in turns${forClients ? ', on the related units that run it' : ''}`;
  return order(session, result, ({ restarts }) => ({ restarts: { ...restarts, [name]: (restarts?.[name] ?? 0) + 1 } }));
});
