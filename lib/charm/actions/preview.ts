import { endpointOf } from '../../juju/names.js';
import { digest } from '../../plan/digest.js';
import { isStop, type Stop } from '../../plan/outcome.js';
import { grantsOf, isBroken, type AnyPlan } from '../../plan/plan.js';
import { earlierFailure, named, orderOf } from '../../rollout/overview.js';
import { firstRefusal } from '../../workload/check.js';
import type { Delta } from '../../workload/delta.js';
import { describeDelta } from '../../workload/diff.js';
import { hideSecretLines } from '../../workload/redact.js';
import { budgetIn } from '../built-ins.js';
import { contextsOf } from '../contexts.js';
import type { ActionResults } from '../definition.js';
import { participantOf } from '../participant.js';
import type { Session } from '../session.js';
import type { Values } from '../stored.js';
import { takeSurvey } from '../survey.js';
import { overridesOf } from './overrides.js';
import { forecastClients } from '../../rollout/forecast.js';

/** A plan that waits for something leaves services out, and so cannot tell whether they restart. */
function restartsOf({ restart, reload, omitted }: Delta): string[] {
  const unknown = omitted.length > 0 ? `not known yet for ${omitted.join(', ')}` : '';
  const names = restart.map(({ name }) => (reload.includes(name) ? `${name} (only a reload)` : name));
  const line = [names.join(', '), unknown].filter(Boolean).join('; ');
  return line ? [line] : [];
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
  for (const secret of session.isLeader() ? (plan.secrets ?? []) : []) {
    for (const { relation, unit } of session.secrets.wouldChange(secret) ? grantsOf(secret) : []) {
      const bags = session.bagsById(relation);
      if (!bags) continue;
      lines.push(`${relation} to ${unit ?? bags.application()}: new content in the secret ${secret.label}`);
      units.push(...(unit ? [unit] : bags.unitNames()));
    }
  }
  return { lines, units: [...new Set(units)] };
}

function secretKeys({ charm }: Session, relation: string): string[] {
  const endpoint = { ...charm.provides, ...charm.requires, ...charm.peers }[endpointOf(relation)];
  const sides = endpoint ? [endpoint.interface.provider, endpoint.interface.requirer] : [];
  return sides.flatMap(({ unit, app }) =>
    Object.entries({ ...unit, ...app }).flatMap(([key, { secret }]) => (secret ? key : [])),
  );
}

/** Made without the previewed options, since a charm may publish from facts that already follow those. */
async function publishedPlan(session: Session): Promise<AnyPlan> {
  const { applied } = session.workload.journal.record;
  return applied ? (await takeSurvey(session, contextsOf(session))).planFor(applied) : {};
}

export async function preview(session: Session, params: Values): Promise<ActionResults | Stop> {
  const overrides = overridesOf(session.charm, params);
  if (isStop(overrides)) return overrides;
  const contexts = contextsOf(session, overrides.values);
  const note = overrides.notes.join('; ') || undefined;
  const { wanted, stop, planFor } = await takeSurvey(session, contexts);
  if (!wanted) return { accepted: stop?.kind === 'waiting' ? 'unknown' : false, reason: stop?.message, note };

  const plan = planFor(wanted);
  const { applied } = session.workload.journal.record;
  const current = applied ? planFor(applied) : {};
  const delta = session.workload.delta(plan);
  const newBlock = plan.blocked?.find((message) => isBroken(plan) || !current.blocked?.includes(message));
  const refusal = newBlock ?? (await firstRefusal(session.machine, delta.restart));
  if (refusal !== undefined) return { accepted: false, reason: refusal, note };

  const known = new Set(current.steps?.map(({ name, inputs }) => digest([name, inputs])));
  const steps = plan.steps?.filter(({ name, inputs, when }) =>
    when?.startsWith('turn') ? delta.needsTurn : !known.has(digest([name, inputs])),
  );
  const relations = relationChanges(session, plan);
  const self = participantOf(session);
  const needsTurns = delta.needsTurn || delta.omitted.length > 0;
  const ownOrder = needsTurns ? [orderOf(self, wanted.id, budgetIn(contexts.context.config))] : [];
  const clients = forecastClients(self, self.hasRole('watches') ? await publishedPlan(session) : current, plan);
  return {
    accepted: true,
    note: [...overrides.notes, ...earlierFailure(self, wanted.id)].join('; ') || undefined,
    diff: await describeDelta(session.workload, delta),
    restarts: [...restartsOf(delta), ...clients.restarts].join('\n') || 'none',
    stops: delta.retire.join(', ') || undefined,
    order: [...ownOrder, ...clients.order].join('\n') || 'no turns are needed on this application',
    steps: named(steps?.map(({ name }) => name) ?? []) || undefined,
    relations: relations.lines.join('\n') || undefined,
    'units-affected': named(relations.units) || undefined,
    incomplete: plan.waiting?.join('; ') || undefined,
  };
}
