import { isDeepStrictEqual } from 'node:util';
import { UNIT_STATE_KEY } from '../charm/stored.js';
import type { Engine } from './engine.js';
import { WAKE_HOOK } from './execution.js';

const HOOKS_PER_UNIT = 1000;
const HOOKS_PER_NEIGHBOUR = 50;
/** Waiting for one unit's periodic wake-up can bring another's near, and that need never end. */
const PERIODIC_ROUNDS = 5;

export interface SettleOptions {
  /** `drain` runs all of one unit's hooks before the next unit's, so changes coalesce as they do under load. */
  order?: 'drain' | 'random';
  /** Retries a failed hook where it would throw. One that a fault struck is always retried. */
  retryFailed?: boolean;
  /** Applications whose `joined` and `changed` hooks between peer units count as run, to set up a large one. */
  skipPeerHooks?: readonly string[];
  /** Stops early once this holds; asked after each hook. */
  until?(): boolean;
}

async function runUntilQuiet(first: Engine, { order = 'drain', retryFailed, until }: SettleOptions): Promise<number> {
  const counts = new Map<string, number>();
  const lastFailed = new Set<string>();
  let total = 0;
  let next: ReturnType<Engine['pick']>;
  first.rouse();
  while (!until?.()) {
    next ??= first.pick(order === 'drain' ? 'oldest' : 'random');
    if (next === undefined) {
      if (first.awaitTimer()) continue;
      break;
    }
    const { engine, unit } = next;
    const hook = await engine.runNext(unit);
    const key = `${engine.model.settings.name} ${unit}`;
    const count = (counts.get(key) ?? 0) + 1;
    if (hook) counts.set(key, count);
    if (count > HOOKS_PER_UNIT + HOOKS_PER_NEIGHBOUR * first.group.reduce((sum, each) => sum + each.machines.size, 0)) {
      throw engine.failure(`${unit} has run ${count} hooks and is not quiet: does it write a new value each time?`);
    }
    if (!hook || order === 'random') next = undefined;
    if (typeof hook !== 'object') continue;
    total++;
    const failed = hook.result === 'failed' && !hook.faulted;
    // The framework makes the writes that Juju may refuse in a wake-up. So one refusal there is expected, and two in a
    // row are a fault.
    const expected = hook.name === WAKE_HOOK && hook.refused && !lastFailed.has(key);
    if (failed && !expected && !retryFailed) throw engine.hookFailure(hook);
    if (failed) lastFailed.add(key);
    else lastFailed.delete(key);
  }
  return total;
}

export async function settle(engine: Engine, options: SettleOptions): Promise<number> {
  const { skipPeerHooks = [] } = options;
  for (const application of skipPeerHooks) engine.model.skipPeerHooks(application, true);
  try {
    return await runUntilQuiet(engine, options);
  } finally {
    for (const application of skipPeerHooks) engine.model.skipPeerHooks(application, false);
  }
}

/**
 * Leaves out the framework's count of hooks, which rises with every hook that has a handler, even one that changes
 * nothing.
 */
function withoutHookCount({ [UNIT_STATE_KEY]: framework = '{}', ...rest }: Record<string, string>): unknown {
  return [rest, { ...(JSON.parse(framework) as object), hooks: undefined }];
}

function observable({ model }: Engine): Map<string, unknown> {
  const seen = new Map<string, unknown>();
  for (const { name, workload, ports, state } of model.units()) {
    seen.set(`the status of ${name}`, [workload.current, workload.message]);
    seen.set(`the ports of ${name}`, ports).set(`the stored state of ${name}`, withoutHookCount(state));
  }
  for (const { key, ends } of model.relations()) {
    for (const { application, data, units } of ends) {
      for (const [owner, bag] of Object.entries({ [application]: data, ...units })) {
        seen.set(`the bag of ${owner} on "${key}"`, bag);
      }
    }
  }
  for (const { id, label, revision, grants } of model.secrets()) seen.set(`secret ${label || id}`, [revision, grants]);
  return seen;
}

export async function checkIdempotent(engine: Engine): Promise<void> {
  await settle(engine, {});
  // Periodic work that is due, or that falls due while the hooks are repeated, is not their doing.
  engine.fire('all');
  await settle(engine, {});
  for (let round = 0; round < PERIODIC_ROUNDS && engine.awaitImminentWakeUps(); round++) await settle(engine, {});
  const before = observable(engine);
  const marks = [...engine.machines.values()].map((machine) => ({ machine, from: machine.effects.length }));
  for (const { name } of engine.model.units()) {
    for (const hook of ['config-changed', 'update-status']) engine.model.queueHook(name, { kind: 'hook', name: hook });
  }
  await settle(engine, {});
  const after = observable(engine);
  const changes = [
    ...marks.flatMap(({ machine, from }) =>
      machine.effects.slice(from).map(({ kind, target }) => `${kind} ${target} on machine ${machine.id}`),
    ),
    ...[...before.keys(), ...after.keys()].filter((what) => !isDeepStrictEqual(before.get(what), after.get(what))),
  ];
  if (changes.length === 0) return;
  throw engine.failure(`Hooks with nothing to do made changes:\n  ${[...new Set(changes)].slice(0, 20).join('\n  ')}`);
}
