import type { Command } from 'commander';
import type { Task } from '../../model/index.js';
import type { Enqueued } from '../daemon/api.js';
import { unitTag } from '../debug-log.js';
import { CommandError, messageOf, UsageError } from '../errors.js';
import { readMapFile, type Settings } from '../input/settings.js';
import { isFinished, taskView } from '../views/tasks.js';
import { timeParts } from '../views/time.js';
import { commaList, durationOption, formatOption, formatted, modelCommand, type Session } from './session.js';

const UNIT = /^[a-z][a-z0-9-]*\/(\d+|leader)$/;

interface TaskFlags {
  wait: number;
  format: string;
  background?: boolean;
  utc?: boolean;
}

interface RunFlags extends TaskFlags {
  params?: string;
  stringArgs?: boolean;
}

interface ExecFlags extends TaskFlags {
  unit?: string[];
  application?: string[];
  app?: string[];
  machine?: string[];
  all?: boolean;
  parallel: boolean;
}

const plural = (count: number): string => (count === 1 ? 'task' : 'tasks');

async function paramsOf(pairs: string[], { params, stringArgs }: RunFlags): Promise<Settings> {
  // This is imported late, because the model takes longer to load than most commands take to run.
  const { actionArgument, actionParams } = await import('../../model/index.js');
  let args;
  try {
    args = pairs.map(actionArgument);
  } catch (cause) {
    throw new UsageError(messageOf(cause), { cause });
  }
  const file = params === undefined ? {} : await readMapFile(params);
  const { parseYamlDocuments } = await import('../input/yaml.js');
  const parseValue = (text: string, key: string): unknown => parseYamlDocuments(text, `the value of ${key}`)[0];
  return actionParams(args, { file, stringArgs, parseValue });
}

/** One argument is a script. Several are joined as Juju joins them, which leaves a bare `|` or `;` to the shell. */
function commandOf(words: string[]): string {
  const quoted = (word: string): string => (/[\s"$\\]/.test(word) ? `"${word.replace(/["$\\]/g, '\\$&')}"` : word);
  return words.length === 1 ? words.join('') : words.map(quoted).join(' ');
}

/** Prints the tasks' log lines as they come, and gives the tasks as they are at the end, or when the time is up. */
async function watch(session: Session, queued: Task[], { wait, utc = false }: TaskFlags): Promise<Task[]> {
  const deadline = Date.now() + wait;
  const ids = queued.map(({ id }) => id);
  for (let shown = ids.map(() => 0); ;) {
    const logged = shown.reduce((sum, count) => sum + count, 0);
    const tasks = await session.call('watchTasks', { ids, logged, timeoutMs: Math.max(deadline - Date.now(), 0) });
    for (const { time, message } of tasks.flatMap(({ log }, index) => log.slice(shown[index]))) {
      session.err(`${timeParts(time, utc).clock} ${message}\n`);
    }
    if (tasks.every(isFinished) || Date.now() >= deadline) return tasks;
    shown = tasks.map(({ log }) => log.length);
  }
}

async function plainResult(task: Task, headed: boolean): Promise<string> {
  const { stdout = '', stderr = '', ...results } = task.results;
  delete results['return-code'];
  const failure =
    task.action && task.status !== 'completed' ? `Action id ${task.id} ${task.status}: ${task.message}\n` : '';
  const values = Object.keys(results).length > 0 ? await formatted(results, 'yaml', { sortMapEntries: true }) : '';
  // Juju shows an action's output as whole lines, and a command's as it is.
  const streams = [String(stdout), String(stderr)].map((each) =>
    task.action && each !== '' && !each.endsWith('\n') ? `${each}\n` : each,
  );
  const text = `${failure}${values}${streams.join('')}`;
  return headed ? `${task.unit}:\n${text}${text === '' || text.endsWith('\n') ? '' : '\n'}\n` : text;
}

async function report(session: Session, tasks: Task[], format: string): Promise<void> {
  const finished = tasks.filter(isFinished);
  if (format === 'plain') for (const task of finished) session.out(await plainResult(task, tasks.length > 1));
  else if (finished.length > 0)
    session.out(await formatted(Object.fromEntries(finished.map((task) => [task.unit, taskView(task)])), format));

  const late = tasks
    .filter((task) => !isFinished(task))
    .map(({ unit }) => `${unit.includes('/') ? 'unit' : 'machine'} ${unit}`);
  if (late.length > 0) throw new CommandError(`timed out waiting for results from: ${late.join(', ')}`);
  const failed = tasks.filter(({ results }) => results['return-code'] !== 0);
  if (failed.length === 0) return;
  const lines = failed.map(({ id, results, message }) => {
    return ` - id "${id}" ${'return-code' in results ? `with return code ${String(results['return-code'])}` : `(${message})`}`;
  });
  const advice = `use 'juju show-task' to inspect the failure${failed.length === 1 ? '' : 's'}`;
  throw new CommandError([`the following ${plural(failed.length)} failed:`, ...lines, '', advice].join('\n'));
}

function announceBackground(session: Session, { operation, tasks }: Enqueued): void {
  const ids = tasks.map(({ id }) => id);
  session.err(`Scheduled operation ${operation} with ${plural(ids.length)} ${ids.join(', ')}\n`);
  session.err(`Check task status with 'juju-local show-task ${ids.length === 1 ? ids.join('') : '<id>'}'\n`);
}

async function run(session: Session, args: string[], flags: RunFlags): Promise<void> {
  const count = args.findIndex((arg) => !UNIT.test(arg));
  const [action, ...pairs] = count < 0 ? [] : args.slice(count);
  if (count === 0)
    throw new UsageError(`no unit specified; give one before the action, such as ${action}/0 or ${action}/leader`);
  if (action === undefined) throw new UsageError('no action specified');
  const queued = await session.call('runAction', {
    units: args.slice(0, count),
    action,
    params: await paramsOf(pairs, flags),
  });
  const { operation, tasks, refusals } = queued;
  if (refusals.length > 0) {
    const heading =
      tasks.length === 0
        ? `Operation ${operation} failed to schedule any tasks`
        : 'Some actions could not be scheduled';
    session.err(`${heading}:\n${refusals.join('\n')}\n`);
  }
  if (tasks.length === 0) return;
  if (flags.background) return announceBackground(session, queued);
  session.err(`Running operation ${operation} with ${tasks.length} ${plural(tasks.length)}\n`);
  session.err(`${tasks.map(({ id, unit }) => `  - task ${id} on ${unitTag(unit)}\n`).join('')}\n`);
  session.err(tasks.map(({ id }) => `Waiting for task ${id}...\n`).join(''));
  await report(session, await watch(session, tasks, flags), flags.format);
}

async function exec(session: Session, words: string[], flags: ExecFlags): Promise<void> {
  const { unit: units = [], machine: machines = [], all, parallel, wait: timeoutMs } = flags;
  const applications = [...(flags.application ?? []), ...(flags.app ?? [])];
  const targets = units.length + applications.length + machines.length;
  if (all && targets > 0)
    throw new UsageError('You cannot specify --all and individual machines, applications or units');
  if (!all && targets === 0)
    throw new UsageError('You must specify a target, either through --all, --machine, --application or --unit');
  const onMachines = all || machines.length > 0;
  if (flags.background && onMachines) throw new UsageError('juju-local has --background only for units');
  const command = commandOf(words);
  // The task is killed just after the wait ends, so that the operator is told of a time-out and not of a kill.
  const queued = await session.call('execOnUnits', {
    units,
    applications,
    command,
    parallel,
    timeoutMs: timeoutMs + 1000,
  });
  if (flags.background) return announceBackground(session, queued);
  const results = await Promise.all([
    onMachines ? session.call('execOnMachines', { machines, command, timeoutMs }) : [],
    watch(session, queued.tasks, flags),
  ]);
  await report(session, results.flat(), flags.format);
}

export function addTaskCommands(program: Command, session: Session): void {
  const taskCommand = (usage: string, description: string, wait: string): Command =>
    modelCommand(program, session, usage, description)
      .addOption(durationOption('--wait', 'how long to wait for the results', wait))
      .addOption(formatOption('plain', 'json', 'yaml'))
      .option('--utc', 'show times in UTC');

  taskCommand('run <units-action-and-params...>', 'Run an action: run <unit>... <action> [key=value...]', '60s')
    .option('--params <file>', 'a YAML file of parameters')
    .option('--string-args', 'take values as text, not as YAML')
    .option('--background', 'do not wait')
    .action((args: string[], flags: RunFlags) => run(session, args, flags));

  taskCommand('exec <command...>', 'Run a bash command on units, in a hook context, or on machines', '5m')
    .option('-u, --unit <units>', 'units, such as app/0 or app/leader', commaList)
    .option('-a, --application <applications>', 'every unit of these applications', commaList)
    .option('--app <applications>', 'the same as --application', commaList)
    .option('--machine <machines>', 'machines, by number', commaList)
    .option('--all', 'every machine')
    .option('--parallel', 'do not take the machine lock', true)
    .option('--no-parallel', 'take the machine lock')
    .option('--background', 'do not wait')
    .action((words: string[], flags: ExecFlags) => exec(session, words, flags));

  taskCommand('show-task <id>', 'Show an action or a command that was run on a unit', '0').action(
    async (id: string, flags: TaskFlags) => {
      const tasks = await session.call('watchTasks', {
        ids: [id],
        logged: Number.MAX_SAFE_INTEGER,
        timeoutMs: flags.wait,
      });
      for (const task of tasks) {
        if (flags.format !== 'plain') session.out(await formatted(taskView(task), flags.format));
        else session.out(isFinished(task) ? await plainResult(task, false) : `status: ${task.status}\n`);
      }
    },
  );
}
