// The actions by which an operator steers a rollout. Each records an order, which the passes then carry out.
import { blocked, refuse, type Stop } from '../plan/outcome.js';
import { namesService } from '../workload/ubuntu/rules.js';
import { clientsOf } from './clients.js';
import { ordersOf, ownControls } from './controls.js';
import { exists, type Participant } from './participant.js';
import { KEYS, type Controls } from './protocol.js';

const SKIPS_KEPT = 50;

type Outcome = { result: string } | Stop;

/** Records the order in peer data, which wakes every unit. */
function order(self: Participant, result: string, change: (controls: Controls) => Partial<Controls>): Outcome {
  const peer = self.peer();
  if (!peer) return blocked('this unit is still being set up; try again when it has started');
  const controls = ownControls(self);
  peer.putJson('app', KEYS.controls, { ...controls, ...change(controls) });
  return { result };
}

export const pause = (self: Participant): Outcome =>
  order(self, 'paused; turns that have begun will end', () => ({ paused: true }));

export function resume(self: Participant): Outcome {
  const { pausedBy } = ordersOf(self);
  const { application } = self;
  const lift = (result: string): Outcome => order(self, result, () => ({ paused: undefined }));
  if (pausedBy === undefined) return lift(`it was not paused on ${application}`);
  if (pausedBy === application) return lift('resumed');
  const elsewhere = `paused on ${pausedBy}; run: juju run ${pausedBy}/leader rollout-resume`;
  return ownControls(self).paused
    ? lift(`resumed on ${application}, but still ${elsewhere}`)
    : blocked(`the rollout was ${elsewhere}`);
}

export function retry(self: Participant, skip: string | undefined): Outcome {
  const unit = skip?.trim().toLowerCase();
  const again = ({ retries = 0 }: Controls): Partial<Controls> => ({ retries: retries + 1 });
  if (!unit) return order(self, 'any halted change will be tried again, first on the unit where it failed', again);
  if (!unit.includes('/') || !exists(self, unit)) {
    const rule = 'there is no such unit in this application or a related one';
    const remedy = 'give a name from rollout-status, or leave skip out if the unit has been removed';
    return refuse({ option: 'skip', value: skip, rule, remedy });
  }
  return order(self, `the rollout goes on without ${unit}; if that unit comes back, it gets its turn`, (controls) => {
    const others = Object.entries(controls.skip ?? {}).filter(([name]) => name !== unit);
    // A later order needs a greater token, even if the clock has gone back.
    const token = Math.max(self.now(), Number(controls.skip?.[unit] ?? 0) + 1);
    const skips = [...others, [unit, String(token)] as const].slice(-SKIPS_KEPT);
    return { ...again(controls), skip: Object.fromEntries(skips) };
  });
}

/** `own` are this unit's services. Those that the leaders of its clients have named can be restarted too. */
export function restart(self: Participant, own: string[], service: string | undefined): Outcome {
  const name = service?.trim().toLowerCase() || '*';
  const clients = self.related('watches').flatMap((bags) => clientsOf(bags, undefined));
  const services = [...new Set([...own, ...clients.flatMap(({ receipt }) => receipt?.services ?? [])])];
  const forClients = self.hasRole('watches');
  const subject = forClients ? 'the related units that report run' : 'this unit runs';
  if (services.length === 0) return blocked(`${subject} no service yet`);
  if (!services.some((each) => namesService(name, each))) {
    const remedy = `name one of ${services.join(', ')}`;
    return refuse({ option: 'service', value: service, rule: `${subject} no such service`, remedy });
  }
  const result = `${name === '*' ? 'every service' : name} will restart in turns${forClients ? ', on the related units that run it' : ''}`;
  return order(self, result, ({ restarts }) => ({ restarts: { ...restarts, [name]: (restarts?.[name] ?? 0) + 1 } }));
}
