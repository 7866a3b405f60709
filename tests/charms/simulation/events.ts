import type { Operator } from './operator.js';
import type { Random } from './random.js';
import type { CHARMS, Site } from './site.js';
import type { Workload } from './workload.js';

export interface Context {
  site: Site;
  operator: Operator;
  workload: Workload;
  charms: typeof CHARMS;
  random: Random;
  /** The event's number, from which it makes values that no other event uses. */
  number: number;
  /** Adds a line to the story, for what happens later than the event. */
  tell(line: string): void;
  /** Calls back once the hook that is running has ended. */
  afterHook(act: () => void): void;
}

/** A fault or a command that lasts until something ends it, such as a power cut or a pause. */
export interface Lasting {
  told: string;
  /** Gives a line for the story, or nothing if it cannot end yet. */
  end(): string | undefined | Promise<string | undefined>;
}

/** Gives a line for the story, or nothing if the event makes no sense on the site as it is now. */
export type Event = (context: Context) => Outcome | Promise<Outcome>;

type Outcome = string | Lasting | undefined;
