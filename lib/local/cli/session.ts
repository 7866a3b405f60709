import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Call } from '../client.js';
import { CommandError } from '../errors.js';
import { CONTROLLER_NAME, type Home } from '../home.js';
import { parseDuration } from '../input/duration.js';

export interface Terminal {
  /** Prints results, on standard output. */
  out(text: string): void;
  /** Prints progress and errors, on standard error. */
  err(text: string): void;
  /** Whether standard output is a terminal. */
  interactive: boolean;
  /** The line typed in answer to a question. */
  ask(question: string): Promise<string>;
}

/** What every command works with. */
export interface Session extends Terminal {
  home: Home;
  call: Call;
  /** The model that `call` is about, once the command has chosen it. */
  model?: string;
}

/** A model's own name, from `name`, `admin/name` or `juju-local:admin/name`. Throws unless the model exists. */
export function modelNamed(home: Home, given: string): string {
  const name = given.replace(`${CONTROLLER_NAME}:`, '').replace(/^admin\//, '');
  const models = home.models();
  if (models.includes(name)) return name;
  const remedy =
    models.length > 0 ? `the models are: ${models.join(', ')}` : 'make one with: juju-local add-model NAME';
  throw new CommandError(`model ${CONTROLLER_NAME}:admin/${name} not found; ${remedy}`);
}

/** Makes the session's calls go to the given model, or else to `$JUJU_MODEL` or the current one. */
export function chooseModel(session: Session, given?: string): string {
  return (session.model = modelNamed(session.home, given || process.env.JUJU_MODEL || session.home.currentModel()));
}

/** Adds a command that works in one model, and takes `-m`. */
export function modelCommand(parent: Command, session: Session, usage: string, description: string): Command {
  return parent
    .command(usage)
    .description(description)
    .option('-m, --model <name>', 'the model; by default $JUJU_MODEL, or else the one that switch chose')
    .hook('preAction', (command) => void chooseModel(session, command.opts<{ model?: string }>().model));
}

/** Throws unless the operator agrees. */
export async function confirm(session: Session, warning: string, refusal: string): Promise<void> {
  if (!/^y(es)?$/i.test((await session.ask(`${warning}\nContinue [y/N]? `)).trim())) throw new CommandError(refusal);
}

export function formatOption(...formats: [string, ...string[]]): Option {
  return new Option('--format <format>', 'how to print the result').choices(formats).default(formats[0]);
}

export async function formatted(value: unknown, format: string, { sortMapEntries = false } = {}): Promise<string> {
  if (format === 'json') return `${JSON.stringify(value)}\n`;
  const { stringify } = await import('yaml');
  return stringify(value, {
    version: '1.1',
    lineWidth: 0,
    indentSeq: false,
    aliasDuplicateObjects: false,
    sortMapEntries,
  });
}

/** Refuses flags of Juju's whose subject is not simulated, rather than ignore them. */
export function withoutSupportFor(command: Command, ...flags: string[]): Command {
  for (const flag of flags) {
    const refuse = (): never => {
      throw new CommandError(`juju-local does not simulate ${flag}; leave it out`);
    };
    command.addOption(new Option(`${flag} <value>`).hideHelp().argParser(refuse));
  }
  return command;
}

export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function commaList(value: string, earlier: string[] = []): string[] {
  const items = value.split(',').map((item) => item.trim());
  if (items.includes('')) throw new InvalidArgumentError('give names with commas between them');
  return [...earlier, ...items];
}

export function duration(value: string): number {
  const milliseconds = parseDuration(value.trim());
  if (milliseconds === undefined) throw new InvalidArgumentError('give a duration with its unit, such as 90s or 10m');
  return milliseconds;
}

export function durationOption(flag: string, description: string, initial: string): Option {
  return new Option(`${flag} <duration>`, description).argParser(duration).default(duration(initial), initial);
}

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): (value: string) => number {
  const range = most === Number.MAX_SAFE_INTEGER ? `of ${least} or more` : `from ${least} to ${most}`;
  return (value) => {
    if (/^\d+$/.test(value.trim()) && Number(value) >= least && Number(value) <= most) return Number(value);
    throw new InvalidArgumentError(`give a whole number ${range}`);
  };
}
