// When a unit runs its next pass without a hook from Juju.
import { MachineError, RUNTIME_DIRECTORY, type Machine } from '../plan/machine.js';
import { WAKE_HOOK, type Hook } from './hook.js';
import type { StoredUnitState } from './stored.js';

const MAX_REST_SECONDS = 5;
/** A wake-up that was set before one of these is gone, or was set by other code. */
const RESETTING_HOOKS = [WAKE_HOOK, 'start', 'upgrade-charm'];

/**
 * Holds the number of the last hook that had something to commit, which the unit state has too once Juju has taken
 * that. From the start of a hook until its successful end it holds infinity.
 */
const lastHookPath = ({ unit }: Hook): string => `${RUNTIME_DIRECTORY}/${unit.replace('/', '-')}.last-hook`;

/** Only a hook of Juju's own puts the unit in error when it fails. */
const canCauseError = ({ isAction, name }: Hook): boolean => !isAction && name !== WAKE_HOOK;

function recordHook(machine: Machine, hook: Hook, number: number): void {
  try {
    machine.writeFile(lastHookPath(hook), String(number), 0o600);
  } catch (error) {
    if (!(error instanceof MachineError)) throw error;
    // There is no room, and the number of a hook that failed earlier would stop every wake-up.
    if (machine.fileMode(lastHookPath(hook)) !== undefined) machine.remove(lastHookPath(hook));
  }
}

export class WakeUps {
  /** Juju has the unit in error, unless the operator has skipped that hook since. */
  readonly lastHookFailed: boolean;
  private readonly beganAt: number;
  private seconds = Infinity;

  constructor(
    private readonly machine: Machine,
    private readonly hook: Hook,
    private readonly state: StoredUnitState,
  ) {
    this.beganAt = machine.monotonic();
    this.lastHookFailed = Number(machine.readFile(lastHookPath(hook)) ?? 0) > (state.hooks ?? 0);
  }

  /**
   * While `juju-exec` runs, Juju shows no error and refuses `juju resolved`. So a wake-up that finds the unit in error
   * does nothing and asks for no other. The next hook starts them again.
   */
  get standsDown(): boolean {
    return this.hook.name === WAKE_HOOK && this.lastHookFailed;
  }

  request(seconds: number | undefined): void {
    this.seconds = Math.min(this.seconds, Math.max(1, seconds ?? Infinity));
  }

  /** Sets the earliest wake-up that was requested, unless one is due by then anyway. */
  async schedule(): Promise<void> {
    const { machine, hook, state } = this;
    const now = machine.monotonic();
    if (this.lastHookFailed || RESETTING_HOOKS.includes(hook.name) || (state.wakeAt ?? 0) <= now) delete state.wakeAt;
    // Juju runs `juju-exec` before queued hooks. On a slow machine, wake-ups with no rest between them would keep out
    // the very hook that the unit is waiting for.
    const rest = hook.name === WAKE_HOOK ? Math.min((now - this.beganAt) / 1000, MAX_REST_SECONDS) : 0;
    const seconds = Math.max(this.seconds, rest);
    const at = now + seconds * 1000;
    if (at + 1000 >= (state.wakeAt ?? Infinity)) return;
    try {
      await machine.wakeAfter(hook.unit, Math.ceil(seconds));
      state.wakeAt = at;
    } catch (error) {
      // The next hook tries again, and Juju runs `update-status` every few minutes.
      if (!(error instanceof MachineError)) throw error;
    }
  }

  /** Marks this hook as failed until `endHook`, in case it throws or is killed. */
  beginHook(): void {
    if (canCauseError(this.hook)) recordHook(this.machine, this.hook, Infinity);
  }

  /** Lets a later wake-up tell whether Juju took this hook's writes. */
  endHook(hasWrites: boolean): void {
    const { machine, hook, state } = this;
    if (!canCauseError(hook)) return;
    if (hook.name === 'remove') return machine.remove(lastHookPath(hook));
    if (hasWrites) state.hooks = (state.hooks ?? 0) + 1;
    recordHook(machine, hook, state.hooks ?? 0);
  }
}
