import { KEYS, type Controls } from '../../rollout/protocol.js';
import { blocked, refuse, type Stop } from '../../workload/outcome.js';
import { namesService, ordersOf, ownControls } from '../controls.js';
import type { ActionResults } from '../definition.js';
import type { Session } from '../session.js';
import type { Values } from '../stored.js';

const SKIPS_KEPT = 50;

/** Records the order in peer data, which wakes every unit. */
function order(
  session: Session,
  result: string,
  change: (controls: Controls) => Partial<Controls>,
): ActionResults | Stop {
  const { hook } = session;
  const peer = session.peer();
  if (!session.isLeader())
    return blocked(`only the leader can do this; run: juju run ${hook.application}/leader ${hook.name}`);
  if (!peer) return blocked('this unit is still being set up; try again when it has started');
  const controls = ownControls(session);
  peer.putJson('app', KEYS.controls, { ...controls, ...change(controls) });
  return { result };
}

export function pause(session: Session): ActionResults | Stop {
  return order(session, 'paused; turns that have begun will end', () => ({ paused: true }));
}

export function resume(session: Session): ActionResults | Stop {
  const { pausedBy } = ordersOf(session);
  if (pausedBy !== undefined && pausedBy !== session.hook.application) {
    return blocked(`the rollout was paused on ${pausedBy}; run: juju run ${pausedBy}/leader rollout-resume`);
  }
  return order(session, pausedBy === undefined ? 'it was not paused' : 'resumed', () => ({ paused: undefined }));
}

export function retry(session: Session, params: Values): ActionResults | Stop {
  const unit = (params.skip as string | undefined)?.trim().toLowerCase();
  const again = ({ retries = 0 }: Controls): Partial<Controls> => ({ retries: retries + 1 });
  if (!unit) return order(session, 'a halted change will be tried again, first on the unit where it failed', again);

  const { units, relations } = session.goalState();
  if (!unit.includes('/') || ![units, ...Object.values(relations)].some((each) => unit in each)) {
    const rule = 'there is no such unit in this application or a related one';
    return refuse({ option: 'skip', value: params.skip, rule, remedy: 'give a name from rollout-status' });
  }
  return order(session, `the rollout goes on without ${unit}, until that unit reports again`, (controls) => {
    const others = Object.entries(controls.skip ?? {}).filter(([name]) => name !== unit);
    return {
      ...again(controls),
      skip: Object.fromEntries([...others, [unit, String(session.machine.now())]].slice(-SKIPS_KEPT)),
    };
  });
}

export function restart(session: Session, params: Values): ActionResults | Stop {
  const name = (params.service as string | undefined)?.trim().toLowerCase() || '*';
  const services = Object.keys(session.workload.journal.services);
  const forClients = session.charm.rollout?.watches !== undefined;
  if (!forClients && !services.some((service) => namesService(name, service))) {
    if (services.length === 0) return blocked('this unit runs no service yet');
    const remedy = `name one of ${services.join(', ')}`;
    return refuse({ option: 'service', value: params.service, rule: 'this unit runs no such service', remedy });
  }
  const result = `${name === '*' ? 'every service' : name} will restart in turns${forClients ? ', on the related units that run it' : ''}`;
  return order(session, result, ({ restarts }) => ({ restarts: { ...restarts, [name]: (restarts?.[name] ?? 0) + 1 } }));
}
