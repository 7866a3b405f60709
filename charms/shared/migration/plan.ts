import {
  blocked,
  digest,
  isStop,
  waiting,
  combine,
  type Machine,
  type MachineReader,
  type Plan,
  type Step,
} from 'charmkit';
import { toPlan, type Part } from '../kube-node/parts.js';
import { serviceOf, dropInPath } from '../kubernetes/components/component.js';
import type { Component } from '../kubernetes/flags/index.js';
import { cloudConfigPath, PATHS } from '../kubernetes/paths.js';
import { effectiveText } from './effective.js';
import { ENCRYPTION_CONFIG, legacyRecord, type Legacy } from './legacy.js';
import { brokenInvariants, plannedInvariants } from './invariants.js';
import type { AdoptionStage, OwnFacts, PlanContext, TakeOverFacts, TakeOverSpec } from './types.js';
import type { Unadopted } from './unadopted.js';

/** The step that everything else of an adoption comes after. */
export const CHECKED = 'check-take-over';

const RECHECK_SECONDS = 60;

function backUpOf(components: readonly Component[]): NonNullable<Plan<unknown>['inherit']>['backUp'] {
  const own = components.flatMap((name) => [dropInPath(name), cloudConfigPath(name)]);
  const shared = Object.values(PATHS).filter((path) => path !== PATHS.cniConfigs && path !== PATHS.auditLog);
  return { files: [...shared, ...own, ENCRYPTION_CONFIG], snapOptions: components.map((name) => `${name}:args`) };
}

async function stoppedServices(machine: MachineReader, components: readonly Component[]): Promise<string[]> {
  const stopped: string[] = [];
  for (const name of components) if (!(await machine.serviceState(serviceOf(name))).running) stopped.push(name);
  return stopped;
}

/**
 * Finds flags that were set with `snap set`. The snap writes them after `args`, so they would override every flag of
 * this charm.
 */
function overridingFlags(snap: string, args: string, file: string): string[] {
  const keys = [...file.replace(args, '').matchAll(/^--([a-z0-9-]+)[ =]/gm)].map(([, key]) => key);
  if (keys.length === 0) return [];
  const remedy = `move them to its extra-args option, and run on the machine: snap unset ${snap} ${keys.join(' ')}`;
  return [`${snap} has flags that were set with snap set, and would override this charm's; ${remedy}`];
}

/** Lists the obstacles that only the machine shows: the unit is unhealthy, or the plan would change an invariant. */
export async function inspect<D, F, S>(
  machine: Machine,
  spec: TakeOverSpec<D, F, S>,
  legacy: Legacy,
  plan: Plan<D>,
): Promise<string[]> {
  const stopped = await stoppedServices(machine, spec.components);
  const problem = stopped.length > 0 ? `${stopped.join(', ')} not running` : await spec.health(legacy)(machine);
  const overriding: string[] = [];
  for (const name of spec.components) {
    const args = (await machine.snapOption(name, 'args')) ?? '';
    overriding.push(...overridingFlags(name, args, machine.readFile(`/var/snap/${name}/current/args`) ?? ''));
  }
  return [
    ...overriding,
    ...(problem === undefined ? [] : [`this unit is not healthy (${problem}); put that right first`]),
    ...(plan.waiting?.length ? [] : await brokenInvariants(machine, plannedInvariants(plan))),
  ];
}

/** The plan of a unit whose services stay as the Python charm left them. It asks for what adopting will need. */
export function unadoptedPlan<D, F extends OwnFacts, S extends object>(
  input: PlanContext<D, F & TakeOverFacts<S>, S | Unadopted>,
  spec: TakeOverSpec<D, F, S>,
): Plan<D> {
  const { unit, facts, appState } = input;
  const { legacy } = facts.origin;
  const freeze =
    `runs as the Python charm left it; see what differs with: juju run ${unit.name} adopt dry-run=true, ` +
    `and then: juju run ${unit.application}/leader adopt`;
  if (!legacy) {
    const early = `added during a take-over; it is set up after: juju run ${unit.application}/leader adopt`;
    return { blocked: appState.adoption ? [] : [early], inherit: { services: [], freeze } };
  }

  const { settings, obstacles } = facts.candidate();
  const ready = obstacles.length === 0 && !isStop(settings);
  const whole: Part<D> = ready ? spec.plan({ ...input, settings, applied: settings, agreed: settings }) : {};
  const isComplete = legacy.missing.length === 0;
  const record: Step<D> = {
    name: 'record-python-charm',
    inputs: null,
    run: async ({ machine }) => legacyRecord.write(machine, legacy),
  };
  return combine<D>(
    spec.replacements?.(legacy, facts) ?? {},
    { steps: isComplete ? [record] : [] },
    ...(whole.preparations ?? []),
    {
      blocked: [...obstacles, ...(isStop(settings) ? [settings.message] : []), ...(appState.adoption ? [] : [freeze])],
      wakeAfter: isComplete ? whole.wakeAfter : RECHECK_SECONDS,
      inherit: { services: [], freeze, backUp: backUpOf(spec.components) },
    },
  );
}

/** Holds the snaps, which snapd would otherwise go on refreshing on every machine at once. */
function holdSnaps<D>(names: readonly string[]): Step<D> {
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
export function adoptedPlan<D, F extends OwnFacts, S>(
  input: PlanContext<D, F, S>,
  spec: TakeOverSpec<D, F, S>,
  stage: AdoptionStage,
): Plan<D> {
  const { legacy } = input.facts.origin;
  // An earlier release may have recorded an add-on that this one manages.
  const unmanaged = Object.values(spec.unsupported.options).map(({ addon }) => addon);
  const addons = input.appState.adoption?.addons.filter((addon) => unmanaged.includes(addon)) ?? [];
  const message = addons.length > 0 ? `not managed: ${addons.join(', ')}` : undefined;
  const plan = combine<D>(toPlan(spec.adoptedPlan(input, stage)), { message });
  if (!legacy) return plan;

  // A drop-in matters only when a process starts, so writing it needs no restart.
  const dropIns = spec.components.map(dropInPath);
  const files = plan.files?.map((file) => (dropIns.includes(file.path) ? { ...file, immediate: true } : file));
  const steps = [...(plan.steps ?? []), holdSnaps<D>(plan.snaps?.map(({ name }) => name) ?? [])];
  if (stage === 'adopted') return { ...plan, files, steps };

  const check: Step<D> = {
    name: CHECKED,
    inputs: [digest(input.settings), plannedInvariants(plan), plan.waiting],
    // A unit may wait a long time for its turn, so the check is repeated.
    everySeconds: RECHECK_SECONDS,
    when: 'ahead',
    async run({ machine }) {
      const [problem] = await inspect(machine, spec, legacy, plan);
      return problem === undefined ? undefined : blocked(problem);
    },
  };
  const effective = (name: string, text: string): string => effectiveText(legacy.ca, name, text);
  return { ...plan, files, steps: [check, ...steps], inherit: { services: spec.components.map(serviceOf), effective } };
}
