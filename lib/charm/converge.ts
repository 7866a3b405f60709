import { digest } from '../plan/digest.js';
import { MachineError } from '../plan/machine.js';
import type { Stop } from '../plan/outcome.js';
import { noteRestarts, type Orders } from '../rollout/controls.js';
import { reviewFailures } from '../rollout/failures.js';
import { answerGrant, unansweredGrant, type TurnSource } from '../rollout/follower.js';
import { aheadSteps, canApplyAtOnce, needsOf, pendingChange, type Needs, type Situation } from '../rollout/needs.js';
import { bringUp } from '../workload/bring-up.js';
import { findBlindSpots } from '../workload/comparisons.js';
import {
  inspectResources,
  inspectServices,
  noteReboot,
  noteStartedServices,
  restoreDirectories,
} from '../workload/drift.js';
import { inherit } from '../workload/inherit.js';
import type { StoredSettings, TurnRecord } from '../workload/journal-format.js';
import { Steps } from '../workload/steps.js';
import { machineTrouble } from '../workload/trouble.js';
import { continueTurn } from '../workload/turn.js';
import type { Workload } from '../workload/workload.js';
import type { Contexts } from './contexts.js';
import type { Declaration, EffectContext } from './definition.js';
import { isLongDown } from './outage.js';
import type { Session } from './session.js';
import { reviewServicesWithoutStorage } from './storage-changes.js';
import { takeSurvey, type CharmPlan, type Survey } from './survey.js';
import { soakSecondsIn } from './built-ins.js';
import { reviewProbation } from '../rollout/probation.js';
import { continueRebuild } from '../workload/rebuild.js';

const MAX_ROUNDS = 24;

export type CharmSteps = Steps<EffectContext<Declaration>>;

export interface Converged {
  intent: Survey;
  /** For the applied settings. */
  plan: CharmPlan;
  needs: Needs;
  steps: CharmSteps;
  stops: Stop[];
}

/** After a round that advanced, the facts may have changed, so another round follows. */
type Round = 'advanced' | 'at rest';

/** Moves the machine towards the plan, observing again after each advance. */
export class Convergence {
  private readonly workload: Workload;
  private readonly steps: CharmSteps;
  private readonly paused: boolean;
  private stops: Stop[] = [];
  private inspected = false;
  private servicesInspected = false;

  constructor(
    private readonly session: Session,
    private readonly contexts: Contexts,
    private readonly orders: Orders,
    private readonly source: TurnSource | undefined,
  ) {
    const commit = session.store.framework.commit + 1;
    this.workload = session.workload;
    this.steps = new Steps(this.workload, { context: contexts.context, commit, thorough: session.hook.thorough });
    this.paused = orders.pausedBy !== undefined;
  }

  private situation(intent: Survey): Situation {
    return { unit: this.session.hook.unit, workload: this.workload, intent, steps: this.steps };
  }

  private async inspectOnce(plan: CharmPlan): Promise<void> {
    const { session, workload } = this;
    if (this.inspected) return;
    this.inspected = true;
    if (session.hook.name === 'start' && session.store.framework.started) {
      noteReboot(workload);
      await restoreDirectories(workload, plan);
    }
    if (!session.hook.thorough || workload.journal.turn) return;
    await inspectResources(workload, plan);
    await this.findServicesDown(plan);
  }

  /** Looks at the services, at most once in a hook, and tells whether the state of any has changed. */
  private async findServicesDown(plan: CharmPlan): Promise<boolean> {
    const { journal } = this.workload;
    if (this.servicesInspected) return false;
    this.servicesInspected = true;
    const states = (): string =>
      journal
        .services()
        .map((name) => journal.serviceState(name))
        .join();
    const before = states();
    await inspectServices(this.workload, plan);
    return states() !== before;
  }

  private async carryOn({ planFor }: Survey, turn: TurnRecord, applied: StoredSettings): Promise<Round> {
    for (const file of [...Object.values(turn.writes), ...Object.values(turn.backup)]) {
      if (file) this.session.redactor.concealFile(file.value, file.secret);
    }
    const { context } = this.contexts;
    const plans = { target: planFor(turn.settings ?? applied), lastGood: planFor(applied), context };
    const stop = await continueTurn(this.workload, plans, this.orders.retry);
    this.stops = stop ? [stop] : [];
    return stop ? 'at rest' : 'advanced';
  }

  private async takeGrantedTurn(survey: Survey, plan: CharmPlan): Promise<Round> {
    const { session, workload, paused } = this;
    const grant = unansweredGrant(workload, this.source);
    if (!grant) return 'at rest';
    // A service that has died since the last look is started first, so that the change is not blamed for it.
    if (await this.findServicesDown(plan)) return 'advanced';
    const soakSeconds = soakSecondsIn(session.charm, this.contexts.context.config);
    const needs = await needsOf(this.situation(survey));
    const answering = { paused, soakSeconds, order: plan.turnOrder ?? 0, longDown: isLongDown(session) };
    const taken = await answerGrant(workload, grant, needs, answering);
    if (!taken) return 'at rest';
    const message = taken.settings ? 'applying a change' : 'restarting';
    session.setStatus('unit', { name: 'maintenance', message });
    return 'advanced';
  }

  private isNewRequest({ target }: Survey): boolean {
    const { framework } = this.session.store;
    const isNew = framework.lastWanted !== target?.id;
    framework.lastWanted = target?.id;
    return isNew;
  }

  /** Does what needs no turn. `next` is the plan of a change that waits for one. */
  private async work(survey: Survey, plan: CharmPlan, next: CharmPlan | undefined): Promise<Round> {
    const { session, steps, workload } = this;
    const { hook } = session;
    const { journal } = workload;
    steps.keepOnly([...(plan.steps ?? []), ...aheadSteps(next)]);
    const mayStart =
      hook.name !== 'install' && (session.peer() !== undefined || !hook.name.endsWith('-relation-created'));
    await continueRebuild(workload, plan);
    await inherit(workload, plan);
    reviewServicesWithoutStorage(workload, plan);
    const progress = await bringUp(workload, steps, plan, { paused: this.paused, mayStart });
    this.stops = progress.stops;
    const prepared =
      next && (await steps.run(aheadSteps(next), steps.readiness([...(plan.steps ?? []), ...(next.steps ?? [])])));
    if (progress.advanced || prepared) return 'advanced';

    const isUp = (): boolean => (plan.services ?? []).every(({ name }) => journal.isInService(name));
    if (!journal.record.installed && mayStart && !plan.waiting?.length && isUp()) {
      journal.installed();
      if (survey.wanted?.id !== survey.target?.id) return 'advanced';
    }
    // The leader chooses among the units by which are down and what they can show, so they are looked at before a new request.
    if (next && this.isNewRequest(survey)) {
      session.store.framework.blindSpots = await findBlindSpots(workload.machine, next);
      if (await this.findServicesDown(plan)) return 'advanced';
    }
    return this.takeGrantedTurn(survey, plan);
  }

  private async round(survey: Survey): Promise<Round> {
    const { session, workload, orders } = this;
    const { journal } = workload;
    const { planFor } = survey;
    reviewFailures(workload, survey, orders.retry, digest(session.rawConfig()));
    noteRestarts(journal, orders);
    let { applied } = journal.record;
    if (applied) await this.inspectOnce(planFor(applied));
    if (applied && journal.turn) return this.carryOn(survey, journal.turn, applied);

    if (applied) await continueRebuild(workload, planFor(applied));
    if (applied && (await noteStartedServices(workload, planFor(applied)))) return 'advanced';
    let change = pendingChange(workload, survey);
    if (change && applied) await inherit(workload, planFor(change));
    if (change && canApplyAtOnce(this.situation(survey), change, this.paused)) {
      journal.settingsApplied(change);
      [applied, change] = [change, undefined];
    }
    return applied ? this.work(survey, planFor(applied), change && planFor(change)) : 'at rest';
  }

  async run(): Promise<Converged> {
    const { session, steps, workload } = this;
    let survey = await takeSurvey(session, this.contexts);
    try {
      steps.forgetLost();
      for (let round = 1; (await this.round(survey)) === 'advanced'; round++) {
        survey = await takeSurvey(session, this.contexts);
        if (round < MAX_ROUNDS && workload.secondsLeft() > 0) continue;
        session.wake(1);
        break;
      }
      const { applied } = workload.journal.record;
      if (applied)
        session.wake(await reviewProbation(workload, survey.planFor(applied), this.source?.ledger, this.orders.retry));
    } catch (error) {
      if (!(error instanceof MachineError)) throw error;
      this.stops = [machineTrouble(error)];
    }
    const { applied } = workload.journal.record;
    const needs = await needsOf(this.situation(survey));
    return { intent: survey, plan: applied ? survey.planFor(applied) : {}, needs, steps, stops: this.stops };
  }
}
