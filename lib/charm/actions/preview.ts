import { closest } from 'fastest-levenshtein';
import { budgetOf } from '../../rollout/protocol.js';
import { firstRefusal } from '../../workload/check.js';
import type { Delta } from '../../workload/delta.js';
import { describeDelta } from '../../workload/diff.js';
import { digest } from '../../workload/digest.js';
import { isStop, refuse, type Stop } from '../../workload/outcome.js';
import { hideSecretLines } from '../../workload/redact.js';
import { parseYaml } from '../../workload/yaml.js';
import { BUDGET_OPTION, optionsOf } from '../built-ins.js';
import { contextsOf } from '../contexts.js';
import type { ActionResults } from '../definition.js';
import { inUnitOrder } from '../hook.js';
import type { Session } from '../session.js';
import type { Values } from '../stored.js';
import { BROKEN_PLAN, survey, type AnyPlan } from '../survey.js';

const MAX_NAMED = 20;

/** `null` resets an option, and a string option takes any YAML value as its text. */
function overridesOf({ charm }: Session, given: unknown): Values | Stop {
  const parsed = typeof given === 'string' ? parseYaml(given) : { value: given, problem: undefined };
  const map = parsed.problem === undefined ? (parsed.value ?? {}) : undefined;
  if (typeof map !== 'object' || Array.isArray(map)) {
    const rule = parsed.problem ?? 'it must be a map of options to values';
    return refuse({ option: 'config', rule, remedy: "write it as config='{option: value}'" });
  }
  const options = optionsOf(charm);
  const overrides: Values = {};
  for (const [name, value] of Object.entries(map)) {
    if (!Object.hasOwn(options, name)) {
      const known = Object.keys(options);
      const remedy = known.length > 0 ? `the nearest is ${closest(name, known)}` : 'leave config out';
      return refuse({ option: 'an option in config', value: name, rule: `${charm.name} has no such option`, remedy });
    }
    const asText = options[name]?.type === 'string' && value !== null && typeof value !== 'string';
    overrides[name] = asText ? JSON.stringify(value) : value;
  }
  return overrides;
}

const named = (units: string[]): string =>
  units.slice(0, MAX_NAMED).join(', ') + (units.length > MAX_NAMED ? ` and ${units.length - MAX_NAMED} more` : '');

function orderOf(session: Session, { needsTurn }: Delta, budget: unknown): string {
  const units = inUnitOrder(Object.keys(session.goalState().units));
  if (!needsTurn) return 'no turns are needed on this application';
  if (typeof budget !== 'string') return `one unit at a time: ${named(units)}`;
  return `one canary, then batches of ${budgetOf(budget, units.length)}: ${named(units)}`;
}

function relationChanges(session: Session, plan: AnyPlan): { lines: string[]; units: string[] } {
  const lines: string[] = [];
  const units: string[] = [];
  for (const publication of plan.publish ?? []) {
    const bags = session.bagsById(publication.relation);
    if (!bags) continue;
    const changes = (session.isLeader() ? (['unit', 'app'] as const) : (['unit'] as const)).flatMap((bag) =>
      Object.entries(publication[bag] ?? {}).flatMap(([key, to]) => {
        const from = bags.own(bag)[key] ?? '';
        return from === to
          ? []
          : [hideSecretLines(`  ${key}: ${from || '(unset)'} -> ${to || '(unset)'}`, secretKeys(session, bags.id))];
      }),
    );
    if (changes.length === 0) continue;
    lines.push(`${bags.id} to ${bags.application()}:`, ...changes);
    units.push(...bags.unitNames());
  }
  return { lines, units };
}

function secretKeys({ charm }: Session, relation: string): string[] {
  const endpoint = { ...charm.provides, ...charm.requires, ...charm.peers }[relation.split(':')[0] ?? ''];
  const sides = endpoint ? [endpoint.interface.provider, endpoint.interface.requirer] : [];
  return sides.flatMap(({ unit, app }) =>
    Object.entries({ ...unit, ...app }).flatMap(([key, { secret }]) => (secret ? key : [])),
  );
}

export async function preview(session: Session, params: Values): Promise<ActionResults | Stop> {
  const overrides = overridesOf(session, params.config);
  if (isStop(overrides)) return overrides;
  const contexts = contextsOf(session, overrides);
  const { wanted, stop, planFor } = await survey(session, contexts);
  if (!wanted) return { accepted: stop?.kind === 'waiting' ? 'unknown' : false, reason: stop?.message };

  const plan = planFor(wanted);
  const applied = session.applied();
  const current = applied ? planFor(applied) : {};
  const delta = session.workload.delta(plan);
  const newBlock = plan.blocked?.find(
    (message) => plan.waiting?.includes(BROKEN_PLAN) || !current.blocked?.includes(message),
  );
  const refusal = newBlock ?? (await firstRefusal(session.machine, delta.restart));
  if (refusal !== undefined) return { accepted: false, reason: refusal };

  const known = new Set(current.steps?.map(({ name, inputs }) => digest([name, inputs])));
  const steps = plan.steps?.filter(({ name, inputs, when }) =>
    when?.startsWith('turn') ? delta.needsTurn : !known.has(digest([name, inputs])),
  );
  const relations = relationChanges(session, plan);
  return {
    accepted: true,
    diff: await describeDelta(session.workload, delta),
    restarts: delta.restart.map(({ name }) => name).join(', ') || 'none',
    stops: delta.stop.join(', ') || undefined,
    order: orderOf(session, delta, contexts.context.config[BUDGET_OPTION]),
    steps: named(steps?.map(({ name }) => name) ?? []) || undefined,
    relations: relations.lines.join('\n') || undefined,
    'units-affected': named(relations.units) || undefined,
    incomplete: plan.waiting?.join('; ') || undefined,
  };
}
