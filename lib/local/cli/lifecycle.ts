import type { Command } from 'commander';
import { UsageError } from '../errors.js';
import { confirm, modelCommand, type Session } from './session.js';

interface RemoveFlags {
  prompt: boolean;
  force?: boolean;
  dryRun?: boolean;
}

type Removable = 'unit' | 'application' | 'machine';

async function remove(
  session: Session,
  kind: Removable,
  names: string[],
  { prompt, force, dryRun }: RemoveFlags,
): Promise<void> {
  await session.call('remove', { kind, names, force, dryRun: true });
  const { applications } = (await session.call('status', { selectors: [], utc: true })).document;
  const unitsOf = (name: string): string[] => Object.keys((kind === 'application' && applications[name]?.units) || {});
  const plan = names
    .flatMap((name) => [
      `will remove ${kind} ${name}\n`,
      ...unitsOf(name).map((unit) => `- will remove unit ${unit}\n`),
    ])
    .join('');
  if (dryRun) return session.out(plan);
  const asks = prompt && (await session.call('modelConfig', {})).mode === 'requires-prompts';
  if (asks)
    await confirm(session, `WARNING This command:\n${plan}`, `${kind} removal: aborted; answer y, or give --no-prompt`);
  await session.call('remove', { kind, names, force, dryRun: false });
  if (!asks) session.out(plan);
}

export function addLifecycleCommands(program: Command, session: Session): void {
  modelCommand(
    program,
    session,
    'integrate <application[:endpoint]> <other[:endpoint]>',
    'Relate two applications, or one and an offer (model.offer)',
  )
    .alias('relate')
    .action((a: string, b: string) => session.call('relate', { a, b }));

  modelCommand(program, session, 'remove-relation <application[:endpoint]|id> [other[:endpoint]]', 'Remove a relation')
    .option('--force', 'do not wait for hooks')
    .action((a: string, b: string | undefined, { force }: RemoveFlags) => {
      if (b === undefined && !/^\d+$/.test(a)) throw new UsageError('a relation must involve two applications');
      return session.call('removeRelation', { a, b, force });
    });

  for (const kind of ['unit', 'application', 'machine'] as const) {
    modelCommand(program, session, `remove-${kind} <${kind}s...>`, `Remove ${kind}s`)
      .option('--no-prompt', 'do not ask')
      .option('--force', 'do not wait for hooks')
      .option('--dry-run', 'only show what would be removed')
      .option('--no-wait', 'no effect')
      .option('--destroy-storage', 'no effect')
      .action((names: string[], flags: RemoveFlags) => remove(session, kind, names, flags));
  }

  modelCommand(program, session, 'resolved [units...]', 'Run a failed hook again now')
    .alias('resolve')
    .option('--all', 'every unit in error')
    .option('--no-retry', 'count the hook as done instead')
    .action((units: string[], { all, retry }: { all?: boolean; retry: boolean }) => {
      if (all && units.length > 0) throw new UsageError('specify unit or --all option, not both');
      if (!all && units.length === 0) throw new UsageError('no unit specified');
      return session.call('resolve', { units, retry });
    });

  modelCommand(
    program,
    session,
    'reboot <machines-or-units...>',
    'Cut the power of machines, and return when they have booted',
  ).action((machines: string[]) => session.call('reboot', { machines }));
}
