// Runs the charm's own three functions: observe, settings and plan.
import { checkPlan } from '../plan/check.js';
import { CharmError } from '../plan/mistake.js';
import { blocked, isStop } from '../plan/outcome.js';
import { brokenPlan } from '../plan/plan.js';
import type { Intent } from '../rollout/participant.js';
import type { StoredSettings } from '../workload/journal-format.js';
import { viewWith, type Contexts } from './contexts.js';
import type { Charm, Declaration, Plan } from './definition.js';
import type { Session } from './session.js';
import { storedSettings } from './stored.js';

export type CharmPlan = Plan<Declaration>;

/** One look at the world, and what the charm makes of it. */
export interface Survey extends Intent<CharmPlan> {
  facts: unknown;
}

function defaultSettings(charm: Charm, config: Record<string, unknown>): unknown {
  const kept = Object.entries(charm.config ?? {}).filter(([, { sensitive }]) => !sensitive);
  return Object.fromEntries(kept.map(([name]) => [name, config[name]]));
}

function guarded<T>(compute: () => T, otherwise: (message: string) => T): T {
  try {
    return compute();
  } catch (error) {
    if (error instanceof CharmError) return otherwise(error.message);
    throw error;
  }
}

export async function takeSurvey(session: Session, { view, context, refusal }: Contexts): Promise<Survey> {
  const { charm, workload } = session;
  const { journal } = workload;
  const facts = await charm.observe?.(context);
  const { config } = context;
  const previous = (journal.record.applied ?? session.agreedSettings())?.value;
  const choose = (): unknown =>
    charm.settings ? charm.settings(viewWith(view, { config, facts }), previous) : defaultSettings(charm, config);
  const chosen = refusal ?? guarded(choose, blocked);
  const wanted = isStop(chosen) ? undefined : storedSettings(charm, chosen);

  function makePlan(settings: StoredSettings, applied: StoredSettings): CharmPlan {
    const agreed = view.preview ? settings : (session.agreedSettings() ?? applied);
    const input = viewWith(view, { facts, settings: settings.value, applied: applied.value, agreed: agreed.value });
    const plan = charm.plan(input);
    checkPlan(plan, Object.keys(charm.programs ?? {}), () => session.isLeader());
    return plan;
  }

  const plans = new Map<string, CharmPlan>();
  function planFor(settings: StoredSettings): CharmPlan {
    const applied = journal.record.applied ?? settings;
    const key = `${settings.id} ${applied.id}`;
    const plan = plans.get(key) ?? guarded(() => makePlan(settings, applied), brokenPlan);
    plans.set(key, plan);
    return plan;
  }

  function firstSettings(): StoredSettings | undefined {
    const inherited = charm.inherited?.(facts);
    return inherited === undefined ? (session.agreedSettings() ?? wanted) : storedSettings(charm, inherited);
  }
  const target = journal.record.installed ? wanted : firstSettings();
  return { facts, wanted, stop: isStop(chosen) ? chosen : undefined, target, planFor };
}
