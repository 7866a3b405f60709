import type { Command } from 'commander';
import { spawnSync } from 'node:child_process';
import { constants } from 'node:os';
import { RemoteExit } from '../errors.js';
import { modelCommand, type Session } from './session.js';

async function ssh(session: Session, target: string, given: string[]): Promise<void> {
  const words = given[0] === '--' ? given.slice(1) : given;
  const { argv, env } = await session.call('shell', { target, words, terminal: process.env.TERM ?? 'dumb' });
  const { commandInside } = await import('../machines/index.js');
  const { status, signal, error } = spawnSync(...commandInside(session.home.machines, argv), { env, stdio: 'inherit' });
  if (error) throw error;
  if (status !== 0) throw new RemoteExit(status ?? 128 + constants.signals[signal ?? 'SIGKILL']);
}

export function addSshCommand(program: Command, session: Session): void {
  program.enablePositionalOptions();
  modelCommand(
    program,
    session,
    'ssh <unit-or-machine> [command...]',
    'Open a root shell on a machine, or run a command there',
  )
    .passThroughOptions()
    .action((target: string, words: string[]) => ssh(session, target, words));
}
