import type { Command } from 'commander';
import { CommandError, UsageError } from '../errors.js';
import { readMapFile, type Settings, settingsFromFile, settingsFromPairs } from '../input/settings.js';
import { MODEL_DEFAULTS, modelKey } from '../model-config.js';
import { table } from '../views/table.js';
import { commaList, formatOption, formatted, modelCommand, type Session } from './session.js';

interface ConfigFlags {
  file?: string;
  reset?: string[];
  format: string;
}

/** Either the key to print, if any, or the changes to make. */
async function intentOf(
  args: string[],
  { file, reset = [] }: ConfigFlags,
  readFile: (path: string) => Promise<Settings>,
): Promise<{ key?: string; changes?: Settings }> {
  const [key, ...otherKeys] = args.filter((arg) => !arg.includes('='));
  const pairs = args.filter((arg) => arg.includes('='));
  if (pairs.length === 0 && reset.length === 0 && file === undefined) {
    if (otherKeys.length > 0) throw new UsageError('cannot specify multiple keys to get');
    return { key };
  }
  // The stray word is not shown: it may be the rest of a secret that lacked its quotes.
  if (key !== undefined)
    throw new UsageError('cannot get and set values simultaneously; put a value that has spaces in quotes');
  const settings = settingsFromPairs(pairs);
  const both = reset.find((name) => Object.hasOwn(settings, name));
  if (both) throw new UsageError(`cannot set and reset key "${both}" simultaneously`);
  const resets = Object.fromEntries(reset.map((name) => [name, null]));
  return { changes: { ...(file === undefined ? {} : await readFile(file)), ...settings, ...resets } };
}

async function config(session: Session, application: string, args: string[], flags: ConfigFlags): Promise<void> {
  const { key, changes } = await intentOf(args, flags, (path) => settingsFromFile(path, application));
  if (changes) return session.call('configure', { application, changes });
  const view = await session.call('config', { application });
  if (key === undefined) return session.out(await formatted(view, flags.format));
  const setting = new Map(Object.entries({ ...view['application-config'], ...view.settings })).get(key);
  if (!setting)
    throw new CommandError(`key "${key}" not found in "${application}" application config or charm settings.`);
  session.out(`${setting.value ?? ''}\n`);
}

async function modelConfig(session: Session, args: string[], flags: ConfigFlags): Promise<void> {
  const { key, changes } = await intentOf(args, flags, readMapFile);
  const values = await session.call('modelConfig', { changes });
  if (changes) return;
  if (key !== undefined && flags.format === 'tabular') return session.out(`${values[modelKey(key)]}\n`);
  const entries = (key === undefined ? Object.keys(values) : [key]).map(modelKey).map((name) => {
    return { name, value: values[name], source: values[name] === MODEL_DEFAULTS[name] ? 'default' : 'model' };
  });
  if (flags.format === 'tabular') {
    const rows = entries.map(({ name, source, value }) => [name, source, value === '' ? '""' : String(value)]);
    return session.out(table([['Attribute', 'From', 'Value'], ...rows]));
  }
  // Juju's JSON has the names of its Go fields, and its YAML has them in lower case.
  const views = entries.map(({ name, value, source }) => [
    name,
    flags.format === 'json' ? { Value: value, Source: source } : { value, source },
  ]);
  session.out(await formatted(Object.fromEntries(views), flags.format));
}

export function addConfigCommands(program: Command, session: Session): void {
  const reset = ['--reset <keys>', 'keys to give their defaults', commaList] as const;

  modelCommand(program, session, 'config <application> [key[=value]...]', "Show or change an application's options")
    .option('--file <file>', "a YAML file with the options under the application's name; - for standard input")
    .option(...reset)
    .addOption(formatOption('yaml', 'json'))
    .action((application: string, args: string[], flags: ConfigFlags) => config(session, application, args, flags));

  modelCommand(program, session, 'model-config [key[=value]...]', "Show or change the model's settings")
    .option('--file <file>', 'a YAML file of keys and values; - for standard input')
    .option(...reset)
    .addOption(formatOption('tabular', 'json', 'yaml'))
    .action((args: string[], flags: ConfigFlags) => modelConfig(session, args, flags));

  modelCommand(program, session, 'expose <application>', 'Mark an application as exposed; there is no firewall')
    .option('--endpoints <names>', 'no effect')
    .option('--to-cidrs <cidrs>', 'no effect')
    .action((application: string) => session.call('expose', { application, exposed: true }));

  modelCommand(program, session, 'unexpose <application>', 'Take that mark away').action((application: string) =>
    session.call('expose', { application, exposed: false }),
  );

  modelCommand(program, session, 'trust <application>', 'Let an application read the cloud credential')
    .option('--remove', 'take the trust away')
    .action((application: string, flags: { remove?: boolean }) =>
      session.call('trust', { application, trusted: !flags.remove }),
    );
}
