import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { LogLevel } from '../../model/index.js';
import { atLeast, inModule, levelNamed, LEVELS, LogReader, type LogRecord, unitTag } from '../debug-log.js';
import { CommandError } from '../errors.js';
import { statusTable } from '../views/status-table.js';
import { wildcard } from '../views/status.js';
import { table } from '../views/table.js';
import { statusTime, timeParts } from '../views/time.js';
import type { UnitViewOptions } from '../views/unit.js';
import {
  chooseModel,
  duration,
  durationOption,
  formatOption,
  formatted,
  modelCommand,
  repeated,
  type Session,
  wholeNumber,
} from './session.js';

const CLEAR_SCREEN = '\u001b[H\u001b[2J';

interface StatusFlags {
  format: string;
  relations?: boolean;
  integrations?: boolean;
  utc?: boolean;
  watch?: number;
}

interface LogFlags {
  replay?: boolean;
  lines?: number;
  limit?: number;
  tail?: boolean;
  level?: LogLevel;
  include?: string[];
  exclude?: string[];
  includeModule?: string[];
  excludeModule?: string[];
  date?: boolean;
  ms?: boolean;
  utc?: boolean;
}

async function status(session: Session, selectors: string[], flags: StatusFlags): Promise<void> {
  const { document, relations } = await session.call('status', { selectors, utc: flags.utc ?? false });
  if (flags.watch !== undefined && session.interactive) session.out(CLEAR_SCREEN);
  if (flags.format !== 'tabular') return session.out(await formatted(document, flags.format));
  session.out(statusTable(document, flags.relations || flags.integrations ? relations : []));
  if (Object.keys({ ...document.machines, ...document.applications, ...document['application-endpoints'] }).length > 0)
    return;
  session.err(
    selectors.length > 0 ? '\nNothing matched specified filter.\n' : `\nModel "${document.model.name}" is empty.\n`,
  );
}

/** A tag, a machine's number, a unit or an application; `*` stands for anything. */
function isEntity(entity: string, name: string): boolean {
  if (/^\d+$/.test(name)) return entity === `machine-${name}`;
  if (name.includes('/')) return wildcard(unitTag(name)).test(entity);
  return wildcard(name).test(entity) || wildcard(`unit-${name}`).test(entity.replace(/-\d+$/, ''));
}

function isWanted({ entity, level, module }: LogRecord, flags: LogFlags): boolean {
  return (
    atLeast(level, flags.level ?? 'TRACE') &&
    (flags.include?.some((name) => isEntity(entity, name)) ?? true) &&
    (flags.includeModule?.some((name) => inModule(module, name)) ?? true) &&
    !flags.exclude?.some((name) => isEntity(entity, name)) &&
    !flags.excludeModule?.some((name) => inModule(module, name))
  );
}

function logLine({ time, entity, level, module, message }: LogRecord, flags: LogFlags): string {
  const { date, clock, milliseconds } = timeParts(time, flags.utc ?? false);
  return `${entity}: ${flags.date ? `${date} ` : ''}${clock}${flags.ms ? `.${milliseconds}` : ''} ${level} ${module} ${message}\n`;
}

async function debugLog(session: Session, flags: LogFlags): Promise<void> {
  const reader = new LogReader(session.home.debugLog(chooseModel(session, session.model)));
  const read = (): string[] =>
    reader.read().flatMap((record) => (isWanted(record, flags) ? logLine(record, flags) : []));
  const lines = read();
  const count = flags.limit || (flags.lines ?? (flags.replay || flags.limit === 0 ? lines.length : 10));
  session.out((flags.replay ? lines.slice(0, count) : lines.slice(Math.max(lines.length - count, 0))).join(''));
  while ((flags.tail ?? (session.interactive && flags.limit === undefined)) && session.home.bootstrapped) {
    await sleep(200);
    session.out(read().join(''));
  }
}

interface StatusLogFlags {
  format: string;
  type: string;
  n: number;
  utc?: boolean;
}

async function statusLog(
  session: Session,
  unit: string,
  { format, type, n, utc = false }: StatusLogFlags,
): Promise<void> {
  const all = await session.call('statusLog', { unit });
  const changes = all.filter(({ kind }) => type === 'unit' || kind === type).slice(-n);
  if (changes.length === 0) throw new CommandError('no status history available');
  if (format === 'tabular') {
    const rows = changes.map(({ since, kind, current, message }) => [statusTime(since, utc), kind, current, message]);
    return session.out(table([['Time', 'Type', 'Status', 'Message'], ...rows]));
  }
  const views = changes.map(({ current, message, since, kind }) => {
    return { status: current, message: message || undefined, since: new Date(since).toISOString(), type: kind };
  });
  session.out(await formatted(views, format));
}

function logLevel(name: string): LogLevel {
  const level = levelNamed(name);
  if (!level) throw new InvalidArgumentError(`give one of ${LEVELS.join(', ')}`);
  return level;
}

async function wait(session: Session, { timeout }: { timeout: number }): Promise<void> {
  const { failed, pending } = await session.call('settle', { timeoutMs: timeout });
  if (failed.length > 0)
    throw new CommandError(['the model is in error; debug-log has the details:', ...failed].join('\n  '));
  if (pending.length > 0)
    throw new CommandError([`timed out after ${timeout / 1000}s waiting for:`, ...pending].join('\n  '));
}

export function addInspectCommands(program: Command, session: Session): void {
  modelCommand(program, session, 'status [selectors...]', 'Show the model')
    .addOption(formatOption('tabular', 'json', 'yaml'))
    .option('--relations', 'also list the relations')
    .option('--integrations', 'the same as --relations')
    .option('--storage', 'no effect')
    .option('--utc', 'show times in UTC')
    .option('--watch <duration>', 'show it again at this interval', duration)
    .action(async (selectors: string[], flags: StatusFlags) => {
      await status(session, selectors, flags);
      while (flags.watch) await sleep(flags.watch).then(() => status(session, selectors, flags));
    });

  modelCommand(program, session, 'show-unit <units...>', 'Show units with their relation data')
    .addOption(formatOption('yaml', 'json'))
    .option('--endpoint <name>', 'only the relations of this endpoint')
    .option('--related-unit <unit>', 'only the data of this remote unit')
    .option('--app', "only the applications' data")
    .action(async (units: string[], { format, endpoint, relatedUnit, app }: UnitViewOptions & { format: string }) => {
      session.out(await formatted(await session.call('showUnits', { units, endpoint, relatedUnit, app }), format));
    });

  modelCommand(program, session, 'show-status-log <unit>', "Show a unit's past statuses")
    .addOption(formatOption('tabular', 'json', 'yaml'))
    .addOption(
      new Option('--type <type>', 'which of its statuses').choices(['unit', 'workload', 'juju-unit']).default('unit'),
    )
    .option('-n <count>', 'how many of the latest to show', wholeNumber(1), 20)
    .option('--utc', 'show times in UTC')
    .action((unit: string, flags: StatusLogFlags) => statusLog(session, unit, flags));

  modelCommand(program, session, 'debug-log', "Show the model's log")
    .option('--replay', 'start at the beginning')
    .option('-n, --lines <count>', 'how many of the latest lines to show (default: 10)', wholeNumber(0))
    .option('--limit <count>', 'show at most this many lines, then stop; 0 for all', wholeNumber(0))
    .option('--tail', 'wait for more lines; the default on a terminal')
    .option('--no-tail', 'stop at the end')
    .option('-l, --level <level>', 'the least severe level to show', logLevel)
    .option('-i, --include <entity>', 'only this unit, application or machine; repeatable', repeated)
    .option('-x, --exclude <entity>', 'not this unit, application or machine; repeatable', repeated)
    .option('--include-module <module>', 'only this module; repeatable', repeated)
    .option('--exclude-module <module>', 'not this module; repeatable', repeated)
    .option('--date', 'show dates')
    .option('--ms', 'show milliseconds')
    .option('--utc', 'show times in UTC')
    .action((flags: LogFlags) => debugLog(session, flags));

  modelCommand(program, session, 'wait', 'Wait until every unit is idle, and active, blocked or held')
    .addOption(durationOption('--timeout', 'when to give up', '10m'))
    .action((flags: { timeout: number }) => wait(session, flags));
}
