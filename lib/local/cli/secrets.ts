import type { Command } from 'commander';
import type { Databag } from '../../model/index.js';
import { messageOf, UsageError } from '../errors.js';
import { readDocument, readVerbatim, VALUE_LIMIT } from '../input/files.js';
import { ownerOf, secretsTable, secretView } from '../views/secrets.js';
import { commaList, formatOption, formatted, modelCommand, type Session, wholeNumber } from './session.js';

interface ContentFlags {
  file?: string;
  info?: string;
  name?: string;
  autoPrune?: boolean;
}

interface ShowFlags {
  format: string;
  owner?: string;
  reveal?: boolean;
  revision?: number;
  revisions?: boolean;
}

async function contentOf(pairs: string[], file: string | undefined): Promise<Databag> {
  const { secretContent } = await import('../../model/index.js');
  try {
    return secretContent(pairs, file, (path) => (path === file ? readDocument(path, VALUE_LIMIT) : readVerbatim(path)));
  } catch (cause) {
    throw new UsageError(messageOf(cause), { cause });
  }
}

async function show(
  session: Session,
  secret: string | undefined,
  { format, owner, ...flags }: ShowFlags,
): Promise<void> {
  const { secrets, ...model } = await session.call('secrets', { secret });
  const listed = secrets.filter((info) => owner === undefined || ownerOf(info) === owner);
  if (format === 'tabular') return session.out(secretsTable(listed));
  const views = listed.map((info) => {
    const view = secretView(info, { ...model, ...flags });
    // Juju's JSON wraps the content in the name of a Go field, and jubilant reads it there.
    return [info.id, format === 'json' && view.content ? { ...view, content: { Data: view.content } } : view];
  });
  session.out(await formatted(Object.fromEntries(views), format));
}

export function addSecretCommands(program: Command, session: Session): void {
  const contentCommand = (usage: string, description: string): Command =>
    modelCommand(program, session, usage, description)
      .option('--file <file>', 'a YAML or JSON file of keys and values')
      .option('--info <text>', 'a description');

  contentCommand('add-secret <name> [key[#base64|#file]=value...]', 'Add a user secret, and print its URI').action(
    async (name: string, pairs: string[], { file, info }: ContentFlags) => {
      if (name.includes('=')) throw new UsageError('secret name needs to be supplied as the first argument');
      if (pairs.length === 0 && file === undefined) throw new UsageError('missing secret value or filename');
      session.out(
        `${await session.call('addSecret', { name, content: await contentOf(pairs, file), description: info })}\n`,
      );
    },
  );

  contentCommand(
    'update-secret <secret> [key[#base64|#file]=value...]',
    "Replace a user secret's content, or describe it anew",
  )
    .option('--name <name>', 'a new name')
    .option('--auto-prune', 'remove revisions that no unit tracks')
    .option('--no-auto-prune', 'keep every revision')
    .action(async (secret: string, pairs: string[], { file, info, name, autoPrune }: ContentFlags) => {
      const content = pairs.length > 0 || file !== undefined ? await contentOf(pairs, file) : undefined;
      await session.call('updateSecret', { secret, content, name, description: info, autoPrune });
    });

  for (const [name, method, description] of [
    ['grant-secret', 'grantSecret', 'Let applications read a user secret'],
    ['revoke-secret', 'revokeSecret', 'Stop applications from reading a user secret'],
  ] as const) {
    modelCommand(program, session, `${name} <secret>`, description)
      .argument('<applications>', 'names with commas between them', (value) => commaList(value))
      .action((secret: string, applications: string[]) => session.call(method, { secret, applications }));
  }

  modelCommand(program, session, 'remove-secret <secret>', 'Remove a user secret')
    .option('--revision <number>', 'only this revision', wholeNumber(1))
    .action((secret: string, { revision }: ShowFlags) => session.call('removeSecret', { secret, revision }));

  modelCommand(program, session, 'secrets', 'List the secrets')
    .alias('list-secrets')
    .option('--owner <owner>', 'only those of this application or unit')
    .addOption(formatOption('tabular', 'json', 'yaml'))
    .action((flags: ShowFlags) => show(session, undefined, flags));

  modelCommand(program, session, 'show-secret <secret>', 'Show a secret')
    .option('--reveal', 'with its content')
    .option('-r, --revision <number>', 'the revision to reveal', wholeNumber(1))
    .option('--revisions', 'with its revisions')
    .addOption(formatOption('yaml', 'json'))
    .action((secret: string, flags: ShowFlags) => show(session, secret, flags));
}
