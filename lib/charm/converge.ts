import { bringUp } from '../workload/bring-up.js';
import { inspect, noteReboot } from '../workload/drift.js';
import { inherit } from '../workload/inherit.js';
import { servicesDown, type StoredSettings, type Turn } from '../workload/journal.js';
import { MachineError } from '../plan/machine.js';
import { blocked, type Stop } from '../plan/outcome.js';
import { Steps } from '../workload/steps.js';
import { beginTurn, continueTurn } from '../workload/turn.js';
import type { Contexts } from './contexts.js';
import { noteRestarts, type Orders } from './controls.js';
import { reviewFailures } from './failures.js';
import {
  aheadSteps,
  needsOf,
  pendingChange,
  postponement,
  type AnySteps,
  type Needs,
  type TurnRequest,
} from './needs.js';
import type { Session } from './session.js';
import { migratedSettings } from './stored.js';
import { survey, type AnyPlan, type Survey } from './survey.js';
import type { TurnSource } from './turn-source.js';

const MAX_ROUNDS = 24;
const MACHINE_RETRY_SECONDS = 60;

/** Where the unit stands when it has done all that it can in this hook. */
export interface Standing {
  world: Survey;
  /** For the applied settings. */
  plan: AnyPlan;
  needs: Needs;
  steps: AnySteps;
  stops: Stop[];
}

/** Moves the machine towards the plan, observing again after each advance. */
export class Convergence {
  private readonly steps: AnySteps;
  private stops: Stop[] = [];
  private inspected = false;

  constructor(
    private readonly session: Session,
    private readonly contexts: Contexts,
    private readonly orders: Orders,
    private readonly source: TurnSource | undefined,
  ) {
    this.steps = new Steps(session.workload, contexts.context, session.store.framework.commit + 1);
  }

  private get paused(): boolean {
    return this.orders.pausedBy !== undefined;
  }

  private takeOrders(world: Survey): void {
    const { session } = this;
    reviewFailures(session, world, this.orders.retry);
    noteRestarts(session, this.orders);
    session.workload.save();
  }

  private async lookForDrift(plan: AnyPlan): Promise<void> {
    const { hook, workload } = this.session;
    if (this.inspected) return;
    this.inspected = true;
    if (hook.name === 'start' && this.session.store.framework.started) noteReboot(workload);
    if (hook.thorough && !workload.journal.turn) await inspect(workload, plan);
  }

  /** Settings that would disturb nothing need no turn. */
  private adopt(settings: StoredSettings, plan: AnyPlan): boolean {
    const { workload } = this.session;
    const { journal } = workload;
    const running = journal.installed || Object.values(journal.services).some(({ established }) => established);
    const held = plan.inherit?.hold !== undefined;
    if (running && !held) {
      const delta = workload.delta(plan);
      const failed = journal.failures.change?.of === settings.id;
      if (this.paused || failed || delta.needsTurn || postponement(plan, delta, this.steps).length > 0) return false;
    }
    journal.applied = settings;
    workload.save();
    return true;
  }

  private async carryOn(world: Survey, turn: Turn, applied: StoredSettings): Promise<boolean> {
    const { charm, workload } = this.session;
    for (const file of [...Object.values(turn.writes), ...Object.values(turn.backup)]) {
      if (file) this.session.redactor.concealFile(file.value, file.secret);
    }
    const target = world.planFor(turn.settings ? migratedSettings(charm, turn.settings) : applied);
    const plans = { target, lastGood: world.planFor(applied), context: this.contexts.context };
    const stop = await continueTurn(workload, turn, plans, this.orders.retry);
    this.stops = stop ? [stop] : [];
    return stop === undefined;
  }

  /** The turn was given because this unit was down. It must not take away what it serves again, and others lack. */
  private hasRecovered({ delta }: TurnRequest, scarce: string[] | undefined): boolean {
    if (!scarce) return false;
    const down = servicesDown(this.session.workload.journal);
    return down.length === 0 || delta.restart.some(({ name }) => scarce.includes(name) && !down.includes(name));
  }

  /** Begins the turn that was granted, or hands it back if it is no longer the one to take. */
  private async answerGrant(world: Survey): Promise<boolean> {
    const { session } = this;
    const { workload } = session;
    const grant = this.source?.grant;
    if (!grant || grant.token === workload.journal.lastTurn?.token) return false;
    const { token, id } = grant;
    const { change, repair } = await needsOf(session, world, this.steps);
    const request = [change, repair].find((each) => each?.id === id);
    if (!request || grant.cancelled || this.paused || this.hasRecovered(request, grant.scarce)) {
      workload.journal.lastTurn = { token, id, ok: false };
      workload.save();
      return false;
    }
    session.setStatus('unit', { name: 'maintenance', message: request.settings ? 'applying a change' : 'restarting' });
    await beginTurn(workload, request.delta, { token, id, settings: request.settings });
    return true;
  }

  private async work(world: Survey, plan: AnyPlan, target: AnyPlan | undefined): Promise<boolean> {
    const { session, steps } = this;
    const { hook, workload } = session;
    const { journal } = workload;
    steps.keepOnly([...(plan.steps ?? []), ...aheadSteps(target)]);
    const mayStart =
      hook.name !== 'install' && (session.peer() !== undefined || !hook.name.endsWith('-relation-created'));
    await inherit(workload, plan);
    const progress = await bringUp(workload, steps, plan, { paused: this.paused, mayStart });
    this.stops = progress.stops;
    const prepared =
      target &&
      (await steps.run(aheadSteps(target), steps.readiness([...(plan.steps ?? []), ...(target.steps ?? [])])));
    if (progress.advanced || prepared) return true;

    if (!journal.installed && mayStart && !plan.waiting?.length) {
      journal.installed = (plan.services ?? []).every(({ name }) => journal.services[name]?.established);
      workload.save();
      if (journal.installed && world.wanted?.id !== world.target?.id) return true;
    }
    return this.answerGrant(world);
  }

  /** Tells whether anything advanced. */
  private async round(world: Survey): Promise<boolean> {
    const { session } = this;
    const { journal } = session.workload;
    this.takeOrders(world);
    let applied = session.applied();
    if (applied) await this.lookForDrift(world.planFor(applied));
    if (applied && journal.turn) return this.carryOn(world, journal.turn, applied);

    let change = pendingChange(session, world);
    if (change && applied) await inherit(session.workload, world.planFor(change));
    if (change && this.adopt(change, world.planFor(change))) [applied, change] = [change, undefined];
    return applied ? this.work(world, world.planFor(applied), change && world.planFor(change)) : false;
  }

  async run(): Promise<Standing> {
    const { session, steps } = this;
    const { workload } = session;
    let world = await survey(session, this.contexts);
    try {
      for (let round = 1; await this.round(world); round++) {
        world = await survey(session, this.contexts);
        if (round < MAX_ROUNDS && workload.secondsLeft() > 0) continue;
        session.wake(1);
        break;
      }
    } catch (error) {
      if (!(error instanceof MachineError)) throw error;
      // Others are told only what is safely on the disk.
      workload.reload();
      steps.forgetUncommitted();
      this.stops = [blocked(`${error.message}; trying again every minute`, MACHINE_RETRY_SECONDS)];
    }
    const applied = session.applied();
    const needs = await needsOf(session, world, steps);
    return { world, plan: applied ? world.planFor(applied) : { waiting: [] }, needs, steps, stops: this.stops };
  }
}
