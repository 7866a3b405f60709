// Lets a Kubernetes charm be refreshed over the Python charm of the same name. Until `adopt`, the unit's settings are
// HELD, and the charm's own functions are only consulted. Adopting is then a change of settings like any other.
import { blocked, defineCharm } from 'charmkit';
import type { ActionResults, Charm, Context, Plan, PlanInput, SettingsInput, Stop } from 'charmkit';
import { minorOf, OLDEST_MINOR } from '../kubernetes/version.js';
import { cniResource, unpackCniResource } from '../kube-node/cni-resource.js';
import type { NodeSettings } from '../kube-node/settings.js';
import { adopt, adoptDeclaration } from './adopt.js';
import { legacyRecord, type Legacy } from './legacy.js';
import { adoptedPlan, heldPlan } from './plan.js';
import { HELD, isHeld, takeOverState } from './types.js';
import type { Facts, Handling, Held, Input, OwnFacts, Role, TakeOver } from './types.js';
import { addonsSwitchedOn, declareUnsupported, endpointsInUse, optionsInUse } from './unsupported.js';

type Handler = (context: Handling, params: Record<string, unknown>) => Promise<ActionResults | Stop | void>;
type Handlers = Record<string, Handler>;
type Choosing = SettingsInput<TakeOver, OwnFacts>;

/** What both Kubernetes charms are. */
interface OwnCharm {
  observe(context: Context<TakeOver>): Promise<OwnFacts>;
  settings(input: Choosing, previous?: NodeSettings): NodeSettings | Stop;
  plan(input: Input): Plan<TakeOver>;
  run: Handlers;
  on: Handlers;
  explain: Handlers;
}

/** These need settings to start from. */
const NOT_WHILE_HELD = ['upgrade', 'migrate-service-cidr'];

function versionObstacles({ minor, channel }: Legacy, option: string, application: string): string[] {
  if (minor === undefined) return [];
  if (minor < OLDEST_MINOR) {
    return [`this machine runs Kubernetes 1.${minor}; go back to the Python charm and upgrade to 1.${OLDEST_MINOR}`];
  }
  // An option that was never set takes the new charm's default.
  const same = minorOf(channel) === minor ? channel : `1.${minor}/stable`;
  const remedy = `run: juju config ${application} channel=${same}`;
  return minorOf(option) === minor ? [] : [`channel is ${option}, but this machine runs 1.${minor}; ${remedy}`];
}

function obstaclesOf({ unit, config, facts, appState, ...view }: Choosing, role: Role): string[] {
  const { application } = unit;
  const { legacy } = facts.origin;
  const relations: Parameters<typeof endpointsInUse>[1] = view.relations;
  const unrelated = role.needs.filter((name) => !relations[name]?.length);
  return [
    ...(legacy?.missing ?? []).map((what) => `${what} is missing; restore it, or go back to the Python charm`),
    ...endpointsInUse(role.unsupported, relations, application),
    ...optionsInUse(role.unsupported, config, application, appState.adoption ?? 'pending'),
    ...(legacy ? versionObstacles(legacy, config.channel, application) : []),
    ...unrelated.map((name) => `the Python charm ran on its ${name} relation, which is gone; relate it again`),
  ];
}

/** The charm's own handlers see a held unit as one that has applied nothing. */
function withoutHeld(handlers: Handlers): Handlers {
  const guarded = Object.entries(handlers).map(([name, handler]): [string, Handler] => [
    name,
    async (context, params) => {
      if (!isHeld(context.settings)) return handler(context, params);
      if (!NOT_WHILE_HELD.includes(name)) return handler({ ...context, settings: undefined }, params);
      return blocked(`finish the take-over first: juju run ${context.unit.application}/leader adopt`);
    },
  ]);
  return Object.fromEntries(guarded);
}

function behaviourOf(own: OwnCharm, role: Role): object {
  const { unsupported } = role;

  async function observe(context: Context<TakeOver>): Promise<Facts> {
    const facts = await own.observe(context);
    function candidate(): ReturnType<Facts['candidate']> {
      const input = { ...context, facts };
      return { settings: own.settings(input), obstacles: obstaclesOf(input, role) };
    }
    return { ...facts, candidate, addonsSwitchedOn: addonsSwitchedOn(unsupported, context.config) };
  }

  function settings(input: SettingsInput<TakeOver, Facts>, previous?: NodeSettings | Held): NodeSettings | Held | Stop {
    const { facts, config, unit, appState } = input;
    if (!isHeld(previous) && (previous || !facts.origin.legacy)) {
      const [refusal] = optionsInUse(unsupported, config, unit.application, appState.adoption);
      return refusal === undefined ? own.settings(input, previous) : blocked(refusal);
    }
    if (!appState.adoption || appState.adoption.at === input.state.withdrawnApproval) return HELD;
    const { settings: wanted, obstacles } = facts.candidate();
    return obstacles[0] === undefined ? wanted : blocked(obstacles[0]);
  }

  function plan(input: PlanInput<TakeOver, Facts, NodeSettings | Held>): Plan<TakeOver> {
    const { settings: wanted, applied, agreed, facts, unit } = input;
    if (isHeld(wanted)) return heldPlan(input, role, own.plan);
    const real = (each: NodeSettings | Held): NodeSettings => (isHeld(each) ? wanted : each);
    const given = { ...input, settings: wanted, applied: real(applied), agreed: real(agreed) };
    const whole = facts.origin.inherited ? adoptedPlan(given, role, own.plan, isHeld(applied)) : own.plan(given);
    const related = endpointsInUse(unsupported, input.relations, unit.application);
    const absent = facts.origin.inherited ? [] : facts.addonsSwitchedOn;
    const notes = [whole.message, absent.length > 0 && `not installed by this charm: ${absent.join(', ')}`];
    return {
      ...whole,
      message: notes.filter(Boolean).join('; ') || undefined,
      blocked: [...related, ...(whole.blocked ?? [])],
    };
  }

  const run: Handlers = {
    ...withoutHeld(own.run),
    adopt: (context, params) =>
      adopt(context, params['dry-run'] === true, role, (wanted) =>
        plan({ ...context, settings: wanted, applied: HELD, agreed: HELD }),
      ),
  };
  for (const [name, { instead }] of Object.entries(unsupported.actions)) {
    run[name] = async () => blocked(`action ${name} is not implemented; ${instead}`);
  }

  const ownHooks = withoutHeld(own.on);
  const on: Handlers = {
    ...ownHooks,
    async install(context, params) {
      await unpackCniResource(context);
      await ownHooks.install?.(context, params);
    },
    async 'upgrade-charm'(context) {
      const { legacy } = context.facts.origin;
      // Until it is adopted, a machine keeps the plugins that the Python charm left.
      if (!legacy || (context.settings !== undefined && !isHeld(context.settings))) await unpackCniResource(context);
      if (!legacy || legacy.missing.length > 0 || context.settings !== undefined) return;
      legacyRecord.write(context.machine, role.complete?.(context, legacy) ?? legacy);
      // An approval from before the operator went back to the Python charm does not cover this take-over.
      const { adoption } = context.appState;
      if (!adoption || !context.unit.leader) return;
      context.setAppState({ adoption: undefined });
      context.setState({ withdrawnApproval: adoption.at });
    },
  };

  const inherited = (facts: Facts): Held | undefined => (facts.origin.legacy ? HELD : undefined);
  return { observe, settings, inherited, plan, run, on, explain: withoutHeld(own.explain) };
}

export function withTakeOver<D, F extends OwnFacts, S extends NodeSettings>(role: Role<D, F, S>, charm: Charm): Charm {
  const python = declareUnsupported(role.unsupported);
  return defineCharm({
    ...charm,
    ...behaviourOf(charm as unknown as OwnCharm, role as unknown as Role),
    config: { ...charm.config, ...python.config },
    provides: { ...charm.provides, ...python.provides },
    requires: { ...charm.requires, ...python.requires },
    actions: { ...charm.actions, adopt: adoptDeclaration, ...python.actions },
    state: { ...charm.state, ...takeOverState },
    metadata: { ...charm.metadata, resources: cniResource },
  } as Parameters<typeof defineCharm>[0]);
}
