// Juju checks a write to a secret only when it commits the hook, and then fails the hook without telling the charm why.
// A hook that is simply run again would fail for ever. This finds the write that was refused, and stops making it.
import type { RefusableWrites, SuspectWrite } from '../workload/journal-format.js';

/** The wait after each refusal of a write that was alone in its commit. After one more it is given up. */
const BACKOFF_SECONDS = [2, 10, 40];
const SPLIT_SECONDS = 2;

/**
 * `racy` is for a write whose success no hook tool can promise, such as a grant on a relation that may be dying.
 * It is made only in a wake-up, where a refusal puts no unit in error. So is any write that has been refused before.
 */
export type Risk = 'racy' | 'checked';
export type Permission = 'go' | 'later' | 'given up';

export interface Transaction {
  /** The number that it will have. */
  commit: number;
  now: number;
  inWakeUp: boolean;
  retry: string;
}

/** The suspects, once the outcome of the last attempt is known. */
function suspectsAfter({ attempt, suspects }: RefusableWrites, { commit, now }: Transaction): typeof suspects {
  if (!attempt) return suspects;
  const { writes } = attempt;
  if (attempt.commit < commit)
    return Object.fromEntries(Object.entries(suspects).filter(([write]) => !writes.includes(write)));
  // A commit was lost that had none of them in it, so the cause is elsewhere.
  if (writes.length === 0) return {};

  const alone = writes.length === 1;
  const blamed = writes.map((write): [string, SuspectWrite] => {
    const before = suspects[write]?.refusals ?? 0;
    const seconds = alone ? (BACKOFF_SECONDS[before] ?? 0) : SPLIT_SECONDS;
    return [write, { among: writes.length, refusals: before + (alone ? 1 : 0), dueAt: now + seconds * 1000 }];
  });
  return { ...suspects, ...Object.fromEntries(blamed) };
}

/** Decides, for one pass, which of these writes go into its commit. */
export class WriteGuard {
  /** Those that go into this commit. */
  readonly writes: string[] = [];
  readonly postponed: string[] = [];
  readonly givenUp: string[] = [];
  /** When the first postponed write can be made. */
  wakeSeconds = Infinity;
  private readonly suspects: RefusableWrites['suspects'];
  private readonly followsLoss: boolean;

  constructor(
    record: RefusableWrites | undefined,
    private readonly transaction: Transaction,
  ) {
    this.suspects = record?.retry === transaction.retry ? suspectsAfter(record, transaction) : {};
    this.followsLoss = (record?.attempt?.commit ?? 0) >= transaction.commit;
  }

  /** The writes of a lost commit are tried again by halves, apart from all others, until the refused one is alone. */
  private fits(suspect: SuspectWrite | undefined): boolean {
    const [first] = this.writes;
    if (first === undefined) return true;
    if (this.suspects[first]?.among !== suspect?.among) return false;
    return !suspect || this.writes.length < suspect.among / 2;
  }

  /** `write` completes the sentence "waiting to …", and names the write from one hook to the next. */
  ask(write: string, risk: Risk): Permission {
    const { now, inWakeUp } = this.transaction;
    const suspect = this.suspects[write];
    if (suspect && suspect.refusals > BACKOFF_SECONDS.length) {
      this.givenUp.push(write);
      return 'given up';
    }
    const left = ((suspect?.dueAt ?? now) - now) / 1000;
    // A longer wait was set before a reboot, by a clock that was wrong.
    const seconds = left > Math.max(...BACKOFF_SECONDS) ? 0 : left;
    if (seconds <= 0 && (inWakeUp || (risk === 'checked' && !suspect)) && this.fits(suspect)) {
      this.writes.push(write);
      return 'go';
    }
    return this.postpone(write, seconds);
  }

  postpone(write: string, seconds = 0): Permission {
    this.postponed.push(write);
    this.wakeSeconds = Math.min(this.wakeSeconds, seconds);
    return 'later';
  }

  /** What the next pass must know. Unless the plan was `complete`, a suspect that was not asked for may still be wanted. */
  record(complete: boolean): RefusableWrites | undefined {
    const { writes, transaction } = this;
    const asked = new Set([...writes, ...this.postponed, ...this.givenUp]);
    const suspects = Object.entries(this.suspects).filter(([write]) => !complete || asked.has(write));
    if (writes.length === 0 && suspects.length === 0) return undefined;
    const attempt = writes.length > 0 || this.followsLoss ? { commit: transaction.commit, writes } : undefined;
    return { attempt, suspects: Object.fromEntries(suspects), retry: transaction.retry };
  }
}
