// What the framework adds to every charm's declaration.
import { BUDGET_PATTERN } from '../rollout/protocol.js';
import { schema } from '../plan/schema.js';
import type { Actions, Charm, Endpoints, Options } from './definition.js';
import { option } from './options.js';
import { paramsValidator } from './params.js';

const BUDGET_OPTION = 'rollout-max-unavailable';
const DEFAULT_BUDGET = '25%';
const SOAK_OPTION = 'rollout-soak';
const DEFAULT_PEER = 'charmkit-peers';

const budgetOption = option.string({
  description:
    'How many units may be unavailable at once during a rollout, after the first: a number, or a percentage of the units.',
  default: DEFAULT_BUDGET,
  pattern: BUDGET_PATTERN,
  rule: 'it must be a whole number from 1, or a percentage from 1% to 100%',
});

/** Undefined for a charm whose units go one at a time. */
export function budgetIn(config: Record<string, unknown>): string | undefined {
  const budget = config[BUDGET_OPTION];
  return typeof budget === 'string' ? budget.trim() || DEFAULT_BUDGET : undefined;
}

const soakOption = option.duration({
  description:
    'How long the first unit is watched after its restart, before a change goes to any other. 0s turns this off.',
  default: '0s',
});

export function soakSecondsIn(charm: Charm, config: Record<string, unknown>): number {
  return charm.rollout?.soak === undefined ? 0 : (config[SOAK_OPTION] as number);
}

export const builtInActions = {
  preview: {
    description:
      'Shows whether a config change would be accepted, what it would change and what would restart. Changes nothing.',
    params: {
      set: schema.optional(
        schema.string({ description: "Options and their new values, as for juju config: 'name=value other=value'" }),
      ),
      config: schema.optional(
        schema.unknown({
          type: ['object', 'string'],
          description: 'The same as a map, from --params or config.name=value, or as YAML text with --string-args',
        }),
      ),
    },
  },
  'show-config': { description: "Shows this unit's wanted, written and running config, and any drift." },
  'rollout-status': { description: "Shows each unit's generation and state, and the recent history." },
  'rollout-pause': { description: 'Lets the turns in progress end, and begins no more. Run it on the leader.' },
  'rollout-resume': { description: 'Carries on after rollout-pause. Run it on the leader.' },
  'rollout-retry': {
    description: 'Tries a halted change again, starting on the unit where it failed. Run it on the leader.',
    params: {
      skip: schema.optional(
        schema.string({ description: 'A unit that is gone for good, or broken. The rollout goes on without it.' }),
      ),
    },
  },
  'rollout-restart': {
    description: 'Restarts services in turns, with no change. Run it on the leader.',
    params: {
      service: schema.optional(schema.string({ description: 'The one service to restart. Default: all of them.' })),
    },
  },
} satisfies Actions;

for (const action of Object.values(builtInActions as Actions)) paramsValidator(action);

export const peerEndpointOf = (charm: Charm): string => charm.rollout?.peer ?? DEFAULT_PEER;

export const optionsOf = (charm: Charm): Options => ({
  ...charm.config,
  ...(charm.rollout?.batches ? { [BUDGET_OPTION]: budgetOption } : {}),
  ...(charm.rollout?.soak === undefined ? {} : { [SOAK_OPTION]: { ...soakOption, default: `${charm.rollout.soak}s` } }),
});

export const peersOf = (charm: Charm): Endpoints => ({
  [peerEndpointOf(charm)]: { interface: { name: DEFAULT_PEER, provider: {}, requirer: {} } },
  ...charm.peers,
});

export const endpointsOf = (charm: Charm): string[] =>
  Object.keys({ ...charm.provides, ...charm.requires, ...peersOf(charm) });

export const actionsOf = (charm: Charm): Actions => ({ ...charm.actions, ...builtInActions });
