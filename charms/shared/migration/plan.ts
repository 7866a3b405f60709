import { blocked, digest, isStop, waiting, type Machine, type MachineReader, type Plan, type Step } from 'charmkit';
import { serviceOf } from '../kubernetes/components/component.js';
import { cloudConfigPath, PATHS } from '../kubernetes/paths.js';
import { combine } from '../kube-node/parts.js';
import { effectiveText } from './effective.js';
import { ENCRYPTION_CONFIG, legacyRecord, type Legacy } from './legacy.js';
import { lostTraits, plannedTraits } from './traits.js';
import type { Facts, Input, Role, TakeOver } from './types.js';

type Planner = (input: Input) => Plan<TakeOver>;

/** The step that everything else of an adoption comes after. */
export const CHECKED = 'check-take-over';

/** Steps that only make requests and keys, and that a full plan needs to have run. */
const PREPARATIONS = ['certificates', 'request-certificates', 'serving-key', 'note-credentials', 'admit-clients'];
const RECHECK_SECONDS = 60;

const dropInOf = (service: string): string => `/etc/systemd/system/${service}.service.d/always-restart.conf`;

function backUpOf({ components }: Role): NonNullable<Plan<TakeOver>['inherit']>['backUp'] {
  const own = components.flatMap((name) => [dropInOf(serviceOf(name)), cloudConfigPath(name)]);
  const shared = Object.values(PATHS).filter((path) => path !== PATHS.cniConfigs && path !== PATHS.auditLog);
  return { files: [...shared, ...own, ENCRYPTION_CONFIG], snapOptions: components.map((name) => `${name}:args`) };
}

async function stoppedServices(machine: MachineReader, { components }: Role): Promise<string[]> {
  const stopped: string[] = [];
  for (const name of components) if (!(await machine.serviceState(serviceOf(name))).running) stopped.push(name);
  return stopped;
}

/** Such a key is written after `args`, and so would beat every flag that this charm sets. */
function strayFlags(snap: string, args: string, file: string): string[] {
  const keys = [...file.replace(args, '').matchAll(/^--([a-z0-9-]+)[ =]/gm)].map(([, key]) => key);
  if (keys.length === 0) return [];
  const remedy = `move them to its extra-args option, and run on the machine: snap unset ${snap} ${keys.join(' ')}`;
  return [`${snap} has flags that were set with snap set, and would override this charm's; ${remedy}`];
}

/** What only the machine can tell: whether the unit is healthy, and whether the plan keeps what it must. */
export async function inspect(machine: Machine, role: Role, legacy: Legacy, plan: Plan<TakeOver>): Promise<string[]> {
  const stopped = await stoppedServices(machine, role);
  const illness = stopped.length > 0 ? `${stopped.join(', ')} not running` : await role.health(legacy)(machine);
  const stray: string[] = [];
  for (const name of role.components) {
    const args = (await machine.snapOption(name, 'args')) ?? '';
    stray.push(...strayFlags(name, args, machine.readFile(`/var/snap/${name}/current/args`) ?? ''));
  }
  return [
    ...stray,
    ...(illness === undefined ? [] : [`this unit is not healthy (${illness}); put that right first`]),
    ...(plan.waiting?.length ? [] : await lostTraits(machine, plannedTraits(plan))),
  ];
}

/** The plan of a unit whose services stay as the Python charm left them. It asks for what adopting will need. */
export function heldPlan(
  input: Omit<Input, 'settings' | 'applied' | 'agreed' | 'facts'> & { facts: Facts },
  role: Role,
  own: Planner,
): Plan<TakeOver> {
  const { unit, facts, appState } = input;
  const { legacy } = facts.origin;
  const hold =
    `runs as the Python charm left it; see what differs with: juju run ${unit.name} adopt dry-run=true, ` +
    `and then: juju run ${unit.application}/leader adopt`;
  if (!legacy) {
    const early = `added during a take-over; it is set up after: juju run ${unit.application}/leader adopt`;
    return { blocked: appState.adoption ? [] : [early], inherit: { services: [], hold } };
  }

  const { settings, obstacles } = facts.candidate();
  const ready = obstacles.length === 0 && !isStop(settings);
  const full = ready ? own({ ...input, settings, applied: settings, agreed: settings }) : {};
  const record: Step<TakeOver> = {
    name: 'record-python-charm',
    inputs: null,
    run: async ({ machine }) => legacyRecord.write(machine, legacy),
  };
  const prepared = combine<TakeOver>(role.standIn?.(legacy, facts) ?? {}, {
    steps: [
      ...(legacy.missing.length === 0 ? [record] : []),
      ...(full.steps ?? []).filter(({ name }) => PREPARATIONS.includes(name)),
    ],
    publish: full.publish?.filter(({ relation }) => role.asksOn.includes(relation.split(':')[0] ?? '')),
    blocked: [...obstacles, ...(isStop(settings) ? [settings.message] : []), ...(appState.adoption ? [] : [hold])],
    wakeAfter: legacy.missing.length > 0 ? RECHECK_SECONDS : full.wakeAfter,
  });
  return { ...prepared, ports: undefined, inherit: { services: [], hold, backUp: backUpOf(role) } };
}

/** snapd would otherwise go on refreshing them, on every machine at once. */
function holdSnaps(names: readonly string[]): Step<TakeOver> {
  return {
    name: 'hold-snaps',
    inputs: names,
    async run({ machine }) {
      for (const name of names) {
        const { exitCode, stderr } = await machine.run('snap', ['refresh', '--hold', name]);
        if (exitCode !== 0) return waiting(`waiting to hold the ${name} snap: ${stderr.trim()}`, RECHECK_SECONDS);
      }
    },
  };
}

/** The plan of an application that was taken over, from the approval on. */
export function adoptedPlan(input: Input, role: Role, own: Planner, adopting: boolean): Plan<TakeOver> {
  const { legacy } = input.facts.origin;
  const whole = role.plan(input, own, adopting);
  const addons = input.appState.adoption?.addons ?? [];
  const left = addons.length > 0 ? `not managed: ${addons.join(', ')}` : undefined;
  const plan = { ...whole, message: [whole.message, left].filter(Boolean).join('; ') || undefined };
  if (!legacy) return plan;

  const services = role.components.map(serviceOf);
  // A drop-in says how to start a process, so the running one has no need of it.
  const dropIns = services.map(dropInOf);
  const files = plan.files?.map((file) => (dropIns.includes(file.path) ? { ...file, immediate: true } : file));
  const steps = [...(plan.steps ?? []), holdSnaps([...new Set(plan.snaps?.map(({ name }) => name))])];
  if (!adopting) return { ...plan, files, steps };

  const check: Step<TakeOver> = {
    name: CHECKED,
    inputs: [digest(input.settings), plannedTraits(plan), plan.waiting],
    // A unit may wait long for its turn, and an old verdict would not do.
    everySeconds: RECHECK_SECONDS,
    when: 'ahead',
    async run({ machine }) {
      const [problem] = await inspect(machine, role, legacy, plan);
      return problem === undefined ? undefined : blocked(problem);
    },
  };
  const effective = (name: string, text: string): string => effectiveText(legacy.ca, name, text);
  return { ...plan, files, steps: [check, ...steps], inherit: { services, effective } };
}
