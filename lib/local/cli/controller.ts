import type { Command } from 'commander';
import { CONTROLLER_NAME } from '../home.js';
import { readMapFile, settingsFromFlags } from '../input/settings.js';
import { changeModelConfig, MODEL_DEFAULTS } from '../model-config.js';
import { JUJU_BINARY_VERSION } from '../version.js';
import { checkModelName } from './models.js';
import { commaList, formatOption, formatted, repeated, type Session } from './session.js';

interface BootstrapFlags {
  addModel: string;
  config?: string[];
  kubernetes?: string[];
  real?: string[];
  package?: string[];
  cni: boolean;
}

async function start(
  session: Session,
  { addModel: model, kubernetes = [], real, package: packages, cni, ...flags }: BootstrapFlags,
): Promise<void> {
  checkModelName(model);
  const config = changeModelConfig(MODEL_DEFAULTS, await settingsFromFlags(flags.config ?? [], readMapFile));
  const { bootstrap } = await import('../bootstrap.js');
  await bootstrap(session.home, {
    model,
    config,
    kubernetes,
    real,
    packages,
    cni,
    progress: (line) => session.err(`${line}\n`),
  });
  session.err(
    `Bootstrap complete, controller "${CONTROLLER_NAME}" with model "${model}" is now available in ${session.home.path}\n`,
  );
}

export function addControllerCommands(program: Command, session: Session): void {
  program
    .command('bootstrap')
    .description('Start a controller with one empty model')
    .option('--add-model <name>', "the model's name", 'default')
    .option('--config <key=value|file>', 'a model setting, or one YAML file of them; repeatable', repeated)
    .option(
      '--kubernetes <versions>',
      'fetch these versions now, such as 1.29, and not when a charm installs them',
      commaList,
    )
    .option('--real <programs>', 'build these with Go, and run them in place of their placeholders', commaList)
    .option('--package <names>', 'Debian packages that machines can install, such as redis-server', commaList)
    .option('--no-cni', 'give machines no CNI config and no CNI plugins, as new VMs have none')
    .action((flags: BootstrapFlags) => start(session, flags));

  program
    .command('destroy-controller')
    .description('Stop the controller and its machines, and delete their files')
    .option('--no-prompt', 'no effect')
    .option('--destroy-all-models', 'no effect')
    .action(async () => {
      if (!session.home.bootstrapped) return session.err(`There is no controller in ${session.home.path}\n`);
      const { destroyController } = await import('../bootstrap.js');
      await destroyController(session.home);
      session.err(`Destroyed the controller in ${session.home.path}\n`);
    });

  program
    .command('version')
    .description('Print the version of Juju that juju-local answers as')
    .option('--all', 'as a map')
    .option('-m, --model <name>', 'no effect')
    .addOption(formatOption('smart', 'json', 'yaml'))
    .action(async ({ all, format }: { all?: boolean; format: string }) => {
      if (format === 'smart' && !all) return session.out(`${JUJU_BINARY_VERSION}\n`);
      session.out(await formatted(all ? { version: JUJU_BINARY_VERSION } : JUJU_BINARY_VERSION, format));
    });
}
