import type { Command } from 'commander';
import { readDocument, VALUE_LIMIT } from '../input/files.js';
import { formatOption, formatted, modelCommand, type Session, wholeNumber } from './session.js';

export function addAzureCommands(program: Command, session: Session): void {
  const azure = program.command('azure').description('Change or show the Azure stand-in');
  const print = (id: string): void => session.out(`${id}\n`);

  modelCommand(azure, session, 'create-subnet <RG/VNET/SUBNET>', 'Make a subnet and its missing parents')
    .requiredOption('--prefix <cidr>', 'its address range, such as 10.20.0.0/24')
    .action((path: string, { prefix }: { prefix: string }) =>
      session.call('createSubnet', { path, prefix }).then(print),
    );

  modelCommand(azure, session, 'delete-subnet <RG/VNET/SUBNET>', 'Delete a subnet, even one in use').action(
    (path: string) => session.call('deleteSubnet', { path }),
  );

  modelCommand(azure, session, 'create-nsg <RG/NSG>', 'Make a security group and its missing resource group').action(
    (path: string) => session.call('createNsg', { path }).then(print),
  );

  modelCommand(
    azure,
    session,
    'set-password <value>',
    "Change the service principal's password and the model's credential; - reads it",
  )
    .option('--keep-old', 'let the earlier passwords go on working')
    .action((given: string, { keepOld }: { keepOld?: boolean }) => {
      const value = given === '-' ? readDocument('-', VALUE_LIMIT).trim() : given;
      return session.call('setPassword', { value, keepOld });
    });

  modelCommand(
    azure,
    session,
    'set-rights <juju|owner>',
    'Give the service principal the role that Juju makes, which it starts with, or Owner',
  ).action((rights: string) => session.call('setRights', { rights }));

  modelCommand(
    azure,
    session,
    'inject-fault <pattern>',
    'Fail the requests whose "METHOD /path" matches a regular expression',
  )
    .requiredOption('--status <code>', 'the HTTP status; 0 drops the connection', wholeNumber(0, 599))
    .option('--code <code>', "Azure's name for the error")
    .option('--times <count>', 'how many requests to fail (default: all)', wholeNumber(1))
    .action((match: string, { status, code, times }: { status: number; code?: string; times?: number }) =>
      session.call('injectFault', { match, status, code, times }),
    );

  modelCommand(azure, session, 'clear-faults', 'Remove the injected faults').action(() => session.call('clearFaults'));

  modelCommand(azure, session, 'show', 'Show the resources, and the latest requests')
    .addOption(formatOption('yaml', 'json'))
    .action(async ({ format }: { format: string }) =>
      session.out(await formatted(await session.call('showAzure'), format)),
    );
}
