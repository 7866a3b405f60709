import type { Command } from 'commander';
import { CommandError, UsageError } from '../errors.js';
import { CONTROLLER_NAME } from '../home.js';
import { readMapFile, settingsFromFlags } from '../input/settings.js';
import { table } from '../views/table.js';
import { formatOption, formatted, modelNamed, repeated, type Session, withoutSupportFor } from './session.js';

/** A model's name is restricted, because it also becomes part of a file name. */
const MAX_NAME_LENGTH = 100;

const qualified = (model: string): string => `${CONTROLLER_NAME}:admin/${model}`;

export function checkModelName(name: string): void {
  if (!/^[a-z0-9][a-z0-9-]*$/.test(name)) {
    throw new UsageError(
      `"${name}" is not a valid name: model names may only contain lowercase letters, digits and hyphens`,
    );
  }
  if (name.length > MAX_NAME_LENGTH) {
    throw new UsageError(`the model's name has ${name.length} characters; give one of at most ${MAX_NAME_LENGTH}`);
  }
}

async function addModel(session: Session, name: string, flags: { switch: boolean; config?: string[] }): Promise<void> {
  checkModelName(name);
  session.home.models();
  await session.call('addModel', { name, config: await settingsFromFlags(flags.config ?? [], readMapFile) });
  if (flags.switch) session.home.switchTo(name);
  session.err(`Added '${name}' model for user 'admin'\n`);
}

async function destroyModel(
  session: Session,
  given: string,
  flags: { prompt: boolean; force?: boolean },
): Promise<void> {
  const name = modelNamed(session.home, given);
  if (flags.prompt) {
    const answer = await session.ask(
      `WARNING This command will destroy the "${name}" model and everything in it.\n\n` +
        'To continue, enter the name of the model to be unregistered: ',
    );
    if (answer.trim() !== name)
      throw new CommandError("model destruction: aborted; answer with the model's name, or give --no-prompt");
  }
  session.err('Destroying model\n');
  await session.call('destroyModel', { name, force: flags.force ?? false });
  session.err('Model destroyed.\n');
}

function switchModel({ home, out, err }: Session, given?: string): void {
  const override = process.env.JUJU_MODEL;
  if (given === undefined) return out(`${qualified(modelNamed(home, override || home.currentModel()))}\n`);
  if (override) throw new CommandError(`cannot switch when JUJU_MODEL is overriding the model (set to "${override}")`);
  const before = home.currentModel();
  const name = given === CONTROLLER_NAME ? before : modelNamed(home, given);
  home.switchTo(name);
  err(name === before ? `${qualified(name)} (no change)\n` : `${qualified(before)} -> ${qualified(name)}\n`);
}

async function listModels(session: Session, { format }: { format: string }): Promise<void> {
  const current = session.home.currentModel();
  const models = await session.call('models');
  if (format === 'tabular') {
    const rows = models.map(({ name, cloud, region, machines, units }) => {
      return [name === current ? `${name}*` : name, `${cloud}/${region}`, 'available', String(machines), String(units)];
    });
    const heading = ['Model', 'Cloud/Region', 'Status', 'Machines', 'Units'];
    return session.out(`Controller: ${CONTROLLER_NAME}\n\n${table([heading, ...rows])}`);
  }
  const views = models.map(({ name, uuid, cloud, region }) => ({
    name: `admin/${name}`,
    'short-name': name,
    'model-uuid': uuid,
    'model-type': 'iaas',
    'controller-name': CONTROLLER_NAME,
    owner: 'admin',
    cloud,
    region,
    life: 'alive',
  }));
  const shown = models.some(({ name }) => name === current) ? current : undefined;
  session.out(await formatted({ models: views, 'current-model': shown }, format));
}

export function addModelCommands(program: Command, session: Session): void {
  const adding = program
    .command('add-model <name>')
    .description('Add an empty model, and switch to it')
    .option('--no-switch', 'stay with the current model')
    .option('--config <key=value|file>', 'a model setting, or one YAML file of them; repeatable', repeated)
    .action((name: string, flags: { switch: boolean }) => addModel(session, name, flags));
  withoutSupportFor(adding, '--credential', '--owner');

  program
    .command('destroy-model <name>')
    .description('Remove a model with its applications, offers and machines')
    .option('--no-prompt', 'do not ask')
    .option('--force', 'do not wait for hooks')
    .option('--no-wait', 'no effect')
    .option('--destroy-storage', 'no effect')
    .action((name: string, flags: { prompt: boolean }) => destroyModel(session, name, flags));

  program
    .command('switch [model]')
    .description('Choose the model that commands work in, or print it')
    .action((name?: string) => switchModel(session, name));

  program
    .command('models')
    .description('List the models')
    .addOption(formatOption('tabular', 'json', 'yaml'))
    .action((flags: { format: string }) => listModels(session, flags));
}
