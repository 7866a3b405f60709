import { Command, CommanderError } from 'commander';
import { clientOf } from '../client.js';
import { messageOf, RemoteExit, UsageError } from '../errors.js';
import type { Home } from '../home.js';
import { addAttachmentCommands } from './attachments.js';
import { addAzureCommands } from './azure.js';
import { addConfigCommands } from './config.js';
import { addControllerCommands } from './controller.js';
import { addDeployCommands } from './deploy.js';
import { addInspectCommands } from './inspect.js';
import { addLifecycleCommands } from './lifecycle.js';
import { addModelCommands } from './models.js';
import { addOfferCommands } from './offers.js';
import { addSecretCommands } from './secrets.js';
import type { Session, Terminal } from './session.js';
import { addSshCommand } from './ssh.js';
import { addTaskCommands } from './tasks.js';

function inJujuWords(message: string): string {
  return message
    .replace(/^error: /, 'ERROR ')
    .replace(/unknown option '([^'=]*)[^']*'/, 'option provided but not defined: $1')
    .replace(/option '(?:-\w, )?(\S+) [^']*' argument '(.*)' is invalid\./s, 'invalid value "$2" for option $1:');
}

export function createProgram(session: Session): Command {
  const program = new Command('juju-local')
    .description(
      "Juju's commands, for packed charms on machines made of Linux namespaces. State is kept in $JUJU_LOCAL_HOME.",
    )
    .configureOutput({
      writeOut: session.out,
      writeErr: session.err,
      outputError: (text, write) => write(inJujuWords(text)),
    })
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .exitOverride();
  addControllerCommands(program, session);
  addModelCommands(program, session);
  addOfferCommands(program, session);
  addDeployCommands(program, session);
  addAttachmentCommands(program, session);
  addConfigCommands(program, session);
  addLifecycleCommands(program, session);
  addTaskCommands(program, session);
  addInspectCommands(program, session);
  addSecretCommands(program, session);
  addAzureCommands(program, session);
  addSshCommand(program, session);
  return program;
}

/** Juju's switches also take `=true` and `=false`, which commander does not know. */
function withPlainSwitches(program: Command, args: readonly string[]): string[] {
  const options = program.commands.find((command) =>
    [command.name(), ...command.aliases()].includes(args[0] ?? ''),
  )?.options;
  const isSwitch = (flag: string): boolean =>
    options?.some((option) => option.long === flag && !option.required) ?? false;
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  return args.flatMap((arg, index) => {
    const [, name, value] = /^--([\w-]+)=(true|false)$/i.exec(arg) ?? [];
    if (index > end || !isSwitch(`--${name}`)) return arg;
    return value?.toLowerCase() === 'true' ? `--${name}` : [`--no-${name}`].filter(isSwitch);
  });
}

/** Runs one command line, and gives its exit code. */
export async function runCommand(args: readonly string[], home: Home, terminal: Terminal): Promise<number> {
  // When a command with JSON or YAML output fails before it prints anything, Juju prints an empty document.
  let owesDocument = false;
  const out = (text: string): void => {
    owesDocument = false;
    terminal.out(text);
  };
  const session: Session = { ...terminal, out, home, call: clientOf(home, () => session.model) };
  const program = createProgram(session).hook('preAction', (_, command) => {
    owesDocument = ['json', 'yaml'].includes(command.opts<{ format?: string }>().format ?? '');
  });
  try {
    await program.parseAsync(args.length > 0 ? withPlainSwitches(program, args) : ['--help'], { from: 'user' });
    return 0;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    if (error instanceof RemoteExit) return error.exitCode;
    if (owesDocument && !(error instanceof UsageError)) terminal.out('{}\n');
    terminal.err(`ERROR ${messageOf(error)}\n`);
    return error instanceof UsageError ? 2 : 1;
  }
}
