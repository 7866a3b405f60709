import type { FilePlan, Machine, Probe, ServicePlan } from 'charmkit';
import { serviceOf, type ComponentSetup } from '../../kubernetes/components/component.js';
import { flagValue } from '../../kubernetes/flags/index.js';
import type { Part } from '../parts.js';
import { FILES_OPTION, FOLDER, pathOf, SECRET_OPTION } from './declaration.js';
import { extraFilesIn, filesNeededBy } from './named.js';
import { cleaned, digestOf, type ExtraFileFacts, type ExtraFiles } from './settings.js';

const TRIAL_PATH = '/run/charmkit-trial-extra-file';

/** The text of every planned file, by path. It is undefined for a secret's file whose content this unit lacks. */
type Contents = ReadonlyMap<string, string | undefined>;

function filesOf({ plain, secret }: ExtraFiles, facts: ExtraFileFacts): { files: FilePlan[]; lacking: string[] } {
  const files: FilePlan[] = Object.entries(plain).map(([name, content]) => ({
    path: pathOf(name),
    content,
    mode: 0o600,
  }));
  const lacking: string[] = [];
  for (const [name, wanted] of Object.entries(secret)) {
    const candidates = [cleaned(facts.secret?.[name] ?? ''), facts.written[name] ?? ''];
    const content = candidates.find((text) => digestOf(name, text) === wanted);
    if (content === undefined) lacking.push(name);
    else files.push({ path: pathOf(name), content, secret: true });
  }
  return { files, lacking };
}

/** The extra files that the flags or the service's own files name, and those that they name in turn. */
function inputsOf(service: ServicePlan, { flags }: ComponentSetup, contents: Contents): string[] {
  const inputs = new Set([...(service.files ?? []), ...flags.flatMap(({ value }) => extraFilesIn(value))]);
  for (const path of inputs) for (const named of extraFilesIn(contents.get(path) ?? '')) inputs.add(named);
  return [...inputs].filter((path) => contents.has(path) || service.files?.includes(path));
}

/**
 * A first start has no turn to roll it back, so a program does not start without its files. For one that runs, a file
 * elsewhere is left to the turn, since the flag may be one that does not need it.
 */
async function missingFile(machine: Machine, setup: ComponentSetup, contents: Contents): Promise<string | undefined> {
  for (const { path, by } of filesNeededBy(setup)) {
    if (contents.get(path) !== undefined) continue;
    if (contents.has(path))
      return `${by} with ${path}, and ${SECRET_OPTION} has moved on from the content that the other units run; finish that change, or put the secret back`;
    if (path.startsWith(`${FOLDER}/`))
      return `${by} with ${path}, but there is no such extra file; add it to this application's ${FILES_OPTION} or ${SECRET_OPTION}`;
    if (machine.fileMode(path) !== undefined || (await machine.serviceState(serviceOf(setup.component))).running)
      continue;
    return `${by} with ${path}, which this machine lacks; put the file in ${FILES_OPTION}, and name it under ${FOLDER}`;
  }
  return undefined;
}

/** A trial run reads the file that `--config` names, and comes before that is written. */
async function tryWithConfig(
  check: Probe,
  machine: Machine,
  path: string,
  content: string,
): Promise<string | undefined> {
  const run: Machine['run'] = (command, args, options) =>
    machine.run(
      command,
      args.map((arg) => (arg === `--config=${path}` ? `--config=${TRIAL_PATH}` : arg)),
      options,
    );
  const redirected = new Proxy(machine, {
    get: (target, name) => (name === 'run' ? run : (Reflect.get(target, name) as () => unknown).bind(target)),
  });
  machine.writeFile(TRIAL_PATH, content, 0o600);
  try {
    return (await check(redirected))?.replaceAll(TRIAL_PATH, path);
  } finally {
    machine.remove(TRIAL_PATH);
  }
}

function withInputs(service: ServicePlan, setup: ComponentSetup, contents: Contents): ServicePlan {
  const { check = async () => undefined } = service;
  const config = flagValue(setup.flags, 'config') ?? '';
  const ownConfig = config.startsWith(`${FOLDER}/`) ? contents.get(config) : undefined;
  return {
    ...service,
    files: inputsOf(service, setup, contents),
    check: async (machine) =>
      (await missingFile(machine, setup, contents)) ??
      (ownConfig === undefined ? check(machine) : tryWithConfig(check, machine, config, ownConfig)),
  };
}

/** Adds the operator's files to a whole plan, each as an input of the programs that name it. */
export function withExtraFiles<D>(
  { settings, facts }: { settings: { extraFiles?: ExtraFiles }; facts: { host: { extraFiles: ExtraFileFacts } } },
  whole: Part<D>,
): Part<D> {
  const extra = filesOf(settings.extraFiles ?? { plain: {}, secret: {} }, facts.host.extraFiles);
  const files = [...(whole.files ?? []), ...extra.files];
  const contents: Contents = new Map([
    ...files.map(({ path, content }) => [path, content] as const),
    ...extra.lacking.map((name) => [pathOf(name), undefined] as const),
  ]);
  const services = whole.services?.map((service) => {
    const setup = whole.components?.find(({ component }) => serviceOf(component) === service.name);
    return setup ? withInputs(service, setup, contents) : service;
  });
  const waiting = extra.lacking.map((name) => `waiting for the change to ${name} in ${SECRET_OPTION} to finish`);
  return { ...whole, files, services, waiting: [...(whole.waiting ?? []), ...waiting] };
}
