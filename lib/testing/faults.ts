/** Which hooks a fault is for. Default: all. */
export interface FaultTarget {
  unit?: string;
  /** A hook or an action. */
  hook?: string;
}

export interface Fault extends FaultTarget {
  kind: 'kill' | 'interrupt' | 'fail-commit';
  /** The points that are still to pass. */
  countdown: number;
  act?: () => void;
}

/**
 * Each fault strikes once. A point is a hook-tool call, a change to the machine, a command, a request or a sleep.
 * Points are counted from 1, through as many matching hooks as it takes, and a fault comes just before its point.
 */
export class Faults {
  #armed: Fault[] = [];

  /** How many have not struck yet. */
  get pending(): number {
    return this.#armed.length;
  }

  /** As SIGKILL: nothing more of that hook reaches Juju or the machine, and Juju queues it again. */
  kill(point: number, target: FaultTarget = {}): void {
    this.#armed.push({ ...target, kind: 'kill', countdown: point });
  }

  /** Calls `act` in the middle of a hook, to move the leadership, remove a relation by force or fill the disk. */
  interrupt(point: number, act: () => void, target: FaultTarget = {}): void {
    this.#armed.push({ ...target, kind: 'interrupt', countdown: point, act });
  }

  /** The next matching hook runs to its end, and Juju then discards its writes. */
  failCommit(target: FaultTarget = {}): void {
    this.#armed.push({ ...target, kind: 'fail-commit', countdown: 1 });
  }

  clear(): void {
    this.#armed = [];
  }

  /** @internal Passes one point, or the commit, and gives the faults that strike there. */
  pass(unit: string, hook: string, place: 'point' | 'commit'): readonly Fault[] {
    if (this.#armed.length === 0) return this.#armed;
    const striking = this.#armed
      .filter((fault) => (fault.kind === 'fail-commit') === (place === 'commit'))
      .filter((fault) => (fault.unit ?? unit) === unit && (fault.hook ?? hook) === hook)
      .filter((fault) => --fault.countdown <= 0);
    this.#armed = this.#armed.filter((fault) => !striking.includes(fault));
    return striking;
  }
}
