// Storage and resources.
import type { Command } from 'commander';
import { storeResource } from '../charms/resources.js';
import { CommandError, messageOf, UsageError } from '../errors.js';
import { modelCommand, repeated, type Session } from './session.js';

export interface AttachmentFlags {
  storage?: string[];
  resource?: string[];
}

function byName(pairs: readonly string[], form: string): Record<string, string> {
  const values = new Map<string, string>();
  for (const pair of pairs) {
    const [, name, value] = /^([^=]+)=(.+)$/s.exec(pair) ?? [];
    if (name === undefined || value === undefined) throw new UsageError(`expected ${form}, got "${pair}"`);
    if (values.has(name)) throw new UsageError(`"${name}" specified more than once`);
    values.set(name, value);
  }
  return Object.fromEntries(values);
}

function storeResources({ home }: Session, pairs: readonly string[]): Record<string, string> {
  const files = Object.entries(byName(pairs, 'NAME=FILE'));
  return Object.fromEntries(files.map(([name, path]) => [name, storeResource(name, path, home.charms)]));
}

export function withAttachmentFlags(command: Command): Command {
  return command
    .option(
      '--storage <name=directive>',
      'how much of a storage each unit gets, such as data=2,10G; repeatable',
      repeated,
    )
    .option('--resource <name=file>', "a resource's file; repeatable", repeated);
}

export function attachmentsFrom(
  session: Session,
  { storage = [], resource = [] }: AttachmentFlags,
): Record<'storage' | 'resources', Record<string, string>> {
  return { storage: byName(storage, 'NAME=DIRECTIVE'), resources: storeResources(session, resource) };
}

/** As Juju does, this goes on after one that fails. */
async function tryEach(items: readonly string[], work: (item: string) => Promise<void>, verb: string): Promise<void> {
  const failures: string[] = [];
  for (const item of items)
    await work(item).catch((error) => failures.push(`failed to ${verb} ${item}: ${messageOf(error)}`));
  if (failures.length > 0) throw new CommandError(failures.join('\n'));
}

export function addAttachmentCommands(program: Command, session: Session): void {
  modelCommand(program, session, 'add-storage <unit> <name[=directive]...>', 'Add storage to a unit').action(
    (unit: string, items: string[]) => {
      const add = async (item: string): Promise<void> => {
        const [name = '', directive] = item.split('=');
        for (const id of await session.call('addStorage', { unit, name, directive }))
          session.err(`added storage ${id} to ${unit}\n`);
      };
      return tryEach(items, add, 'add storage');
    },
  );

  modelCommand(program, session, 'detach-storage <ids...>', 'Detach storage, such as data/0, from its unit').action(
    (ids: string[]) =>
      tryEach(
        ids,
        (id) => session.call('detachStorage', { id }).then(() => session.err(`detaching ${id}\n`)),
        'detach',
      ),
  );

  modelCommand(
    program,
    session,
    'attach-resource <application> <name=file>',
    "Replace an application's resource",
  ).action(async (application: string, pair: string) => {
    for (const [name, resource] of Object.entries(storeResources(session, [pair])))
      await session.call('attachResource', { application, name, resource });
  });
}
