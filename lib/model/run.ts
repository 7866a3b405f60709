import type { ToolResult } from '../juju/boundary.js';
import { HookContext } from './context.js';
import { relay } from './cross-model.js';
import { hookEnvironment, operationName } from './environment.js';
import { beginHook, completeHook, failHook } from './progress.js';
import { needsLock } from './scheduler.js';
import type { Unit } from './state.js';
import { endTask } from './tasks.js';
import { callTool } from './tools/index.js';
import {
  ModelError,
  type CharmRevision,
  type Hook,
  type Operation,
  type Run,
  type RunEnd,
  type RunOutcome,
  type Task,
  type ToolInput,
} from './types.js';
import { noteStatus } from './views.js';
import type { World } from './world.js';

export class OperationRun implements Run {
  readonly unit: string;
  readonly machine: string;
  readonly charm: CharmRevision;
  readonly env: Record<string, string>;
  readonly #context: HookContext;
  readonly #holdsLock: boolean;
  #finished = false;

  constructor(
    world: World,
    unit: Unit,
    readonly operation: Operation,
  ) {
    this.#holdsLock = needsLock(world, unit, operation);
    if (this.#holdsLock) world.locked.add(unit.machine);
    if (operation.kind === 'hook') {
      // A retry of `upgrade-charm` runs on the charm revision that it failed on.
      if (operation.name === 'upgrade-charm' && !unit.failed) unit.charm = world.application(unit.application).charm;
      beginHook(world, unit, operation);
    }
    Object.assign(unit, { running: operation, dice: world.random(), agentSince: world.now() });
    world.awake.delete(unit.name);
    this.#context = new HookContext(world, unit, operation);
    const { task } = this.#context;
    if (task) {
      unit.tasks = unit.tasks.filter((id) => id !== task.id);
      Object.assign(task, { status: 'running', started: world.now() });
    }
    noteStatus(world, unit);
    this.unit = unit.name;
    this.machine = unit.machine;
    this.charm = unit.charm;
    this.env = hookEnvironment(this.#context);
  }

  get rebootNow(): boolean {
    return this.#context.reboot === 'now';
  }

  get #unitExists(): boolean {
    return this.#context.world.state.units.has(this.unit);
  }

  call(tool: string, args: readonly string[], input: ToolInput = {}): ToolResult {
    if (!this.#finished && this.#unitExists) return callTool(this.#context, tool, args, input);
    return { exitCode: 1, stdout: '', stderr: `ERROR bad request: unknown context id "${this.env.JUJU_CONTEXT_ID}"\n` };
  }

  log(stream: 'stdout' | 'stderr', line: string): void {
    const module = `unit.${this.unit}.${operationName(this.#context)}`;
    this.#context.world.log(this.unit, stream === 'stdout' ? 'DEBUG' : 'WARNING', module, line);
  }

  finish(end: RunEnd): RunOutcome {
    if (this.#finished) throw new Error(`${operationName(this.#context)} on ${this.unit} has already finished`);
    const { world, unit, task } = this.#context;
    this.#finished = true;
    if (this.#holdsLock) world.locked.delete(this.machine);
    Object.assign(unit, { running: undefined, agentSince: world.now() });
    if (!this.#unitExists) {
      if (task) endTask(world, task.id, 'aborted', 'unit removed');
      world.wake(world.state.machines.get(this.machine)?.units ?? []);
      return { result: 'done', reboot: false };
    }
    const outcome = task ? this.#finishTask(task, end) : this.#finishHook(this.operation as Hook, end);
    world.wake(world.machine(this.machine).units);
    noteStatus(world, unit);
    relay(world);
    return outcome;
  }

  /** Gives the reason when the commit fails. */
  #commit(end: RunEnd): string | undefined {
    if (end.commitError !== undefined) return end.commitError;
    try {
      this.#context.commit();
      return undefined;
    } catch (error) {
      if (error instanceof ModelError) return error.message;
      throw error;
    }
  }

  #finishHook(hook: Hook, end: RunEnd): RunOutcome {
    const { world, unit, reboot } = this.#context;
    if (this.rebootNow || end.exitCode === 'killed') {
      if (this.rebootNow) this.#commit(end);
      unit.queued.unshift(hook);
      return { result: 'requeued', reboot: this.rebootNow };
    }
    const error = end.exitCode === 0 ? this.#commit(end) : `exit status ${end.exitCode}`;
    if (error !== undefined) {
      failHook(world, unit, hook, error);
      return { result: 'failed', error, reboot: false };
    }
    completeHook(world, unit, hook);
    if (hook.name !== 'update-status') {
      const message = `ran "${hook.name}" hook (via hook dispatching script: dispatch)`;
      world.log(unit.name, 'INFO', 'juju.worker.uniter.operation', message);
    }
    return { result: 'done', reboot: reboot !== undefined };
  }

  #finishTask(task: Task, end: RunEnd): RunOutcome {
    const { world, actionFailure, reboot } = this.#context;
    const { exitCode, stdout } = end;
    const commits = exitCode === 0 || (exitCode !== 'killed' && task.exec);
    const refusal = commits ? this.#commit(end) : undefined;
    const exit = exitCode === 'killed' ? 'signal: killed' : `exit status ${exitCode}`;
    const stderr = [end.stderr, refusal].filter(Boolean).join('\n');
    Object.assign(task.results, { 'return-code': exitCode === 'killed' ? -1 : exitCode });
    Object.assign(task.results, stdout ? { stdout } : {}, stderr ? { stderr } : {});
    const message = commits ? (actionFailure ?? (refusal && 'committing requested changes failed')) : exit;
    endTask(world, task.id, message === undefined ? 'completed' : 'failed', message ?? '');
    return {
      result: message === undefined ? 'done' : 'failed',
      error: refusal ?? message,
      ...(refusal !== undefined && { refused: true }),
      reboot: reboot !== undefined,
    };
  }
}
