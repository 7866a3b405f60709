import type { StoredSettings } from '../workload/journal.js';
import { blocked, isStop, type Stop } from '../plan/outcome.js';
import { TemplateError } from '../plan/template.js';
import { viewWith, type Contexts } from './contexts.js';
import type { Declaration, Plan } from './definition.js';
import type { Session } from './session.js';
import { storedSettings } from './stored.js';

export type AnyPlan = Plan<Declaration>;

/** One look at the world, and what the charm makes of it. */
export interface Survey {
  facts: unknown;
  /** What the operator asks for; absent when `stop` says why not. */
  wanted?: StoredSettings;
  stop?: Stop;
  /** What this unit should move to. Until it is installed, that is what its peers agree on. */
  target?: StoredSettings;
  /** A template that fails gives a plan that waits, and so touches nothing. */
  planFor(settings: StoredSettings): AnyPlan;
}

function defaultSettings({ charm }: Session, config: Record<string, unknown>): unknown {
  const kept = Object.entries(charm.config ?? {}).filter(([, { sensitive }]) => !sensitive);
  return Object.fromEntries(kept.map(([name]) => [name, config[name]]));
}

function guarded<T>(compute: () => T, otherwise: (message: string) => T): T {
  try {
    return compute();
  } catch (error) {
    if (error instanceof TemplateError) return otherwise(error.message);
    throw error;
  }
}

export const BROKEN_PLAN = 'a template to render';

export async function survey(session: Session, { view, context, refusal }: Contexts): Promise<Survey> {
  const { charm, workload } = session;
  const facts = await charm.observe?.(context);
  const { config } = context;
  const previous = (session.applied() ?? session.agreedSettings())?.value;
  const choose = (): unknown =>
    charm.settings ? charm.settings(viewWith(view, { config, facts }), previous) : defaultSettings(session, config);
  const chosen = refusal ?? guarded(choose, blocked);
  const wanted = isStop(chosen) ? undefined : storedSettings(charm, chosen);

  const plans = new Map<string, AnyPlan>();
  function planFor(settings: StoredSettings): AnyPlan {
    const applied = session.applied() ?? settings;
    const key = `${settings.id} ${applied.id}`;
    const known = plans.get(key);
    if (known) return known;
    const agreed = view.preview ? settings : (session.agreedSettings() ?? applied);
    const input = viewWith(view, { facts, settings: settings.value, applied: applied.value, agreed: agreed.value });
    const plan = guarded(
      () => charm.plan(input),
      (message) => ({ waiting: [BROKEN_PLAN], blocked: [message] }),
    );
    plans.set(key, plan);
    return plan;
  }

  const first = (): StoredSettings | undefined => {
    const inherited = charm.inherited?.(facts);
    return inherited === undefined ? (session.agreedSettings() ?? wanted) : storedSettings(charm, inherited);
  };
  const target = workload.journal.installed ? wanted : first();
  return { facts, wanted, stop: isStop(chosen) ? chosen : undefined, target, planFor };
}
