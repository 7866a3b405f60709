import type { Command } from 'commander';
import type { StoredCharm } from '../charms/store.js';
import { CommandError, UsageError } from '../errors.js';
import { settingsFromFile, settingsFromFlags, splitPair } from '../input/settings.js';
import { MACHINE_LIMIT } from '../limits.js';
import { type AttachmentFlags, attachmentsFrom, withAttachmentFlags } from './attachments.js';
import { commaList, modelCommand, repeated, type Session, wholeNumber, withoutSupportFor } from './session.js';

interface DeployFlags extends AttachmentFlags {
  numUnits?: number;
  to?: string[];
  config?: string[];
  base?: string;
  constraints?: string;
  trust?: boolean;
  force?: boolean;
  overlay?: string[];
  mapMachines?: string[];
  dryRun?: boolean;
}

interface RefreshFlags extends AttachmentFlags {
  path?: string;
  switch?: string;
  config?: string[];
  trust?: boolean;
  force?: boolean;
  forceUnits?: boolean;
  forceBase?: boolean;
}

async function store({ home }: Session, path: string): Promise<StoredCharm> {
  const { storeCharm } = await import('../charms/store.js');
  return storeCharm(path, home.charms);
}

function refuseFlags(subject: string, flags: Record<string, unknown>): void {
  const given = Object.keys(flags).filter((flag) => flags[flag] !== undefined);
  if (given.length > 0)
    throw new CommandError(`options provided but not supported when deploying a ${subject}: ${given.join(', ')}`);
}

function checkPlacement(to: readonly string[] = []): void {
  const container = to.find((place) => /[:/]/.test(place));
  if (container)
    throw new CommandError(
      `--to ${container} needs a container, which juju-local does not simulate; give a machine's number`,
    );
}

async function deployCharm(
  session: Session,
  path: string,
  name: string | undefined,
  flags: DeployFlags,
): Promise<void> {
  refuseFlags('charm', { '--overlay': flags.overlay, '--map-machines': flags.mapMachines, '--dry-run': flags.dryRun });
  if (!/^[./]/.test(path)) {
    throw new CommandError(`juju-local has no charm store to get "${path}" from; for a local charm, write ./${path}`);
  }
  checkPlacement(flags.to);
  const charm = await store(session, path);
  const { numUnits: units, to, trust, constraints, force, base = charm.bases[0] } = flags;
  if (base && charm.bases.length > 0 && !charm.bases.includes(base) && !force) {
    throw new CommandError(
      `base "${base}" is not supported by the charm, which has: ${charm.bases.join(', ')}; use one of those, or --force`,
    );
  }
  const config = await settingsFromFlags(flags.config ?? [], (file) => settingsFromFile(file, name ?? charm.name));
  const added = await session.call('deploy', {
    charm,
    name,
    units,
    to,
    config,
    trust,
    base,
    constraints,
    force,
    ...attachmentsFrom(session, flags),
  });
  const source = `local charm "${charm.name}", revision ${added.revision}`;
  session.err(`Located ${source}\nDeploying "${added.name}" from ${source} on ${added.base}/stable\n`);
}

async function deployBundle(session: Session, path: string, flags: DeployFlags): Promise<void> {
  const {
    numUnits,
    to,
    config,
    base,
    constraints,
    overlay = [],
    mapMachines = [],
    dryRun = false,
    force = false,
  } = flags;
  refuseFlags('bundle', {
    '--base': base,
    '--config': config,
    '--constraints': constraints,
    '-n': numUnits,
    '--resource': flags.resource,
    '--storage': flags.storage,
    '--to': to,
  });
  const { isLocalPath, readBundle } = await import('../bundle/read.js');
  const bundle = readBundle(path, overlay);
  const trusting = bundle.applications.filter(({ trust }) => trust).map(({ name }) => name);
  if (trusting.length > 0 && !flags.trust) {
    throw new CommandError(
      'Bundle cannot be deployed without trusting applications with your cloud credentials.\n' +
        `Repeat the command with --trust to trust: ${trusting.join(', ')}`,
    );
  }
  const charms: Record<string, StoredCharm> = {};
  for (const { name, charm } of bundle.applications) if (isLocalPath(charm)) charms[name] = await store(session, charm);
  const machines = Object.fromEntries(mapMachines.filter((item) => item !== 'existing').map(splitPair));
  const existingMachines = mapMachines.includes('existing');
  const changes = await session.call('deployBundle', { bundle, charms, machines, existingMachines, force, dryRun });
  if (changes.length === 0) return session.err('No changes to apply.\n');
  session.out(
    `${dryRun ? 'Changes to deploy bundle' : 'Executing changes'}:\n${changes.map((line) => `- ${line}\n`).join('')}`,
  );
  if (!dryRun) session.err('Deploy of bundle completed.\n');
}

async function refresh(session: Session, application: string, flags: RefreshFlags): Promise<void> {
  if (flags.path && flags.switch) throw new UsageError('--switch and --path are mutually exclusive');
  const path = flags.path ?? flags.switch;
  if (path === undefined) throw new CommandError('refreshing a local charm requires either --path or --switch');
  const config = await settingsFromFlags(flags.config ?? [], (file) => settingsFromFile(file, application));
  const charm = await store(session, path);
  const { trust, force, forceUnits, forceBase } = flags;
  const revision = await session.call('refresh', {
    application,
    charm,
    config,
    trust,
    force,
    forceUnits,
    forceBase,
    switch: !flags.path,
    ...attachmentsFrom(session, flags),
  });
  session.err(`Added local charm "${charm.name}", revision ${revision}, to the model\n`);
  const { applications } = (await session.call('status', { selectors: [application], utc: true })).document;
  const endpoints = Object.keys(applications[application]?.['endpoint-bindings'] ?? {})
    .filter(Boolean)
    .sort();
  if (endpoints.length === 0) return;
  session.err(`no change to endpoint${endpoints.length > 1 ? 's' : ''} in space "alpha": ${endpoints.join(', ')}\n`);
}

export function addDeployCommands(program: Command, session: Session): void {
  const config = ['--config <key=value|file>', 'an option, key=@file, or one YAML file; repeatable', repeated] as const;
  const units = ['-n, --num-units <count>', 'how many units', wholeNumber(1, MACHINE_LIMIT)] as const;
  const to = ['--to <machines>', 'existing machines for the units, such as 0,1', commaList] as const;

  const deploy = modelCommand(
    program,
    session,
    'deploy <charm-or-bundle> [application]',
    'Deploy a local charm or a bundle',
  )
    .option(...units)
    .option(...to)
    .option(...config)
    .option('--trust', "let the charm, or a bundle's applications marked with trust, read the cloud credential")
    .option('--base <base>', 'what the machines call themselves, such as ubuntu@24.04')
    .option('--constraints <constraints>', 'recorded, with no effect')
    .option('--force', "ignore the charm's assumes and bases")
    .option('--overlay <file>', 'a file to lay over the bundle; repeatable', repeated)
    .option('--map-machines <map>', "the model's machines for the bundle's: existing, or 1=4,2=5", commaList)
    .option('--dry-run', 'only show what the bundle would change')
    .action((path: string, name: string | undefined, flags: DeployFlags) => {
      if (!/\.ya?ml$/i.test(path)) return deployCharm(session, path, name, flags);
      if (name !== undefined) throw new UsageError('a bundle names its own applications; give only its path');
      return deployBundle(session, path, flags);
    });
  withoutSupportFor(withAttachmentFlags(deploy), '--attach-storage', '--bind', '--channel', '--revision');

  const refreshing = modelCommand(program, session, 'refresh <application>', "Replace an application's charm")
    .option('--path <charm>', 'a new revision of the same charm')
    .option('--switch <charm>', 'a local charm of another name')
    .option(...config)
    .option('--trust', 'let the charm read the cloud credential')
    .option('--force', "ignore the charm's assumes")
    .option('--force-units', 'also replace the files of units in error')
    .option('--force-base', "ignore the charm's bases")
    .action((application: string, flags: RefreshFlags) => refresh(session, application, flags));
  withoutSupportFor(withAttachmentFlags(refreshing), '--bind', '--channel', '--revision');

  modelCommand(program, session, 'add-unit <application>', 'Add units to an application')
    .option(...units)
    .option(...to)
    .action((application: string, flags: DeployFlags) => {
      checkPlacement(flags.to);
      return session.call('addUnits', { application, count: flags.numUnits ?? 1, to: flags.to });
    });

  modelCommand(program, session, 'add-machine', 'Add an empty machine')
    .option('--base <base>', 'what the machine calls itself')
    .option('--constraints <constraints>', 'recorded, with no effect')
    .action(async ({ base, constraints }: DeployFlags) => {
      session.err(`created machine ${await session.call('addMachine', { base, constraints })}\n`);
    });
}
