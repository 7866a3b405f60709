// Every `juju` command in the README and the docs goes to the client, as far as it can without harm.
import { beforeAll, expect, test } from '@jest/globals';
import { unzipSync } from 'fflate';
import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { CONTROLLER_NAME } from '../../lib/local/home.js';
import { CONTROL_PLANE, WORKER } from '../e2e/support/cluster.js';
import { packed, ROOT } from '../e2e/support/controller.js';
import { useScratch, zip } from '../local/support/charms.js';
import { argumentsOf, commandsInBlocks, commandsInText } from './support/documented.js';
import { onto, SLOW_MS, useModels } from './support/model.js';
import { INTEGRATOR, untilStates } from './support/site.js';

const CHARMS = [INTEGRATOR, CONTROL_PLANE, WORKER];
const PAGES = [
  'README.md',
  'starter/README.md',
  ...readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

/** What the docs write for a value of the reader's, and an example of it. */
const PLACEHOLDERS: [RegExp, string][] = [
  [/\bAPP\b/g, CONTROL_PLANE],
  [/\bUNIT\b/g, `${CONTROL_PLANE}/1`],
  [/secret:(…|ID\b)|\bURI\b/g, 'secret:aaaaaaaaaaaaaaaaaaa0'],
  [/#file=…/g, '#file=azure.json'],
  [/\bREVISION\b/g, '1'],
  [/…/g, 'example'],
];

/** What juju-local does not have. Only a real client checks the commands that hold these. */
const BEYOND_JUJU_LOCAL = /^juju (add-credential|update-credential|scp|debug-code)\b| --switch /;

const [model] = useModels('docs');
const scratch = useScratch();
const cwd = scratch.root;

/** A charm with the options, actions and endpoints of one of ours, whose hooks do nothing. */
function inertTwin(charm: string): string {
  const declarations = unzipSync(readFileSync(packed(charm)), { filter: ({ name }) => /^\w+\.yaml$/.test(name) });
  const files = Object.entries(declarations).map(([name, content]) => [name, [content, 0o644]]);
  const dispatch = '#!/bin/sh\n[ "$JUJU_HOOK_NAME" != start ] || status-set active\n';
  return scratch.write(`${charm}.charm`, zip({ ...Object.fromEntries(files), dispatch: [dispatch, 0o755] }));
}

let local: boolean;

beforeAll(async () => {
  for (const folder of ['build', 'charms']) symlinkSync(join(ROOT, folder), join(cwd, folder));
  scratch.write('site.yaml', readFileSync(join(ROOT, 'charms/overlays/site-network.yaml')));
  for (const name of ['azure.json', 'files.yaml']) scratch.write(name, '{}');
  for (const name of ['password.txt', 'passphrase.txt', 'saved.identity', 'cni-plugins.tar.gz'])
    scratch.write(name, 'example');
  local = (await model.status()).model.controller === CONTROLLER_NAME;

  await model.addMachines(1);
  for (const charm of CHARMS) await model.juju('deploy', inertTwin(charm), ...onto('0'));
  for (const charm of [CONTROL_PLANE, WORKER]) await model.juju('add-unit', charm, '--to', '0');
  await untilStates(model, Object.fromEntries(CHARMS.map((charm) => [charm, /^active/])));
}, 2 * SLOW_MS);

const helpTexts = new Map<string, string>();

async function helpOf(verb: string): Promise<string> {
  if (!helpTexts.has(verb)) helpTexts.set(verb, (await model.client.run(['help', verb])).stdout);
  return helpTexts.get(verb);
}

/** The words that the client reads itself. It hands on those after `--`, and those from a machine or unit on. */
function ownWords(args: string[]): string[] {
  if (['ssh', 'scp', 'debug-code'].includes(args[0])) return args.slice(0, 1);
  return args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
}

const isOurs = (target = '') => CHARMS.includes(target.replace(/[:/].*/, ''));

/** Whether the twins can take a command, so that the controller checks its names and values too. */
function suitsTwins([verb, ...args]: string[]): boolean {
  if (verb === 'relate' || verb === 'integrate') return args.every(isOurs);
  return ['run', 'config', 'status'].includes(verb) && isOurs(args[0]);
}

/** A bundle can be tried out unless it, or an overlay, takes a charm from Charmhub. */
function isLocalBundle([verb, ...args]: string[]): boolean {
  const files = args.filter((arg) => arg.endsWith('.yaml'));
  if (verb !== 'deploy' || !files.includes(args[0])) return false;
  return files.every((file) => !/^ *charm: \w/m.test(readFileSync(join(cwd, file), 'utf8')));
}

/** A sentence may name a command by its verb and flags alone. */
const isWhole = ([, ...args]: string[]) => args.some((arg) => !arg.startsWith('-'));

async function check(line: string): Promise<void> {
  const args = argumentsOf(PLACEHOLDERS.reduce((text, [pattern, value]) => text.replace(pattern, value), line));
  const [verb] = args;
  const help = await helpOf(verb);
  for (const flag of ownWords(args).filter((arg) => arg.startsWith('-')))
    expect(help).toMatch(new RegExp(`\\s${flag.replace(/=.*/, '')}\\b`));
  if (!isWhole(args) || !help.includes('-m, --model')) return;

  if (suitsTwins(args) || isLocalBundle(args)) {
    const { exitCode, shown } = await model.attempt(verb === 'deploy' ? [...args, '--dry-run'] : args, { cwd });
    // Several pages relate the same applications. An action that the controller refuses still exits with 0.
    if (exitCode !== 0 && !shown.includes('already exists')) throw new Error(shown);
    expect(shown).not.toMatch(/failed to schedule|could not be scheduled/);
  } else {
    // The client reads the whole command line before it looks for the model. The last -m is the one that counts.
    const absent = args.toSpliced(ownWords(args).length, 0, '-m', `${model.name}-absent`);
    expect((await model.client.attempt(absent, { cwd })).shown).toMatch(/^ERROR .*model .*-absent.* not found/m);
  }
}

const lines = [...new Set(PAGES.flatMap((page) => [...commandsInBlocks(page), ...commandsInText(page)]))];

test.each(lines)(
  '%s',
  async (line) => {
    if (!(local && BEYOND_JUJU_LOCAL.test(line))) return check(line);
    await expect(check(line)).rejects.toThrow();
  },
  300_000,
);

test.each([
  `juju run ${INTEGRATOR}/leader preview config='{subnetName: apps}'`,
  `juju run ${INTEGRATOR}/leader no-such-action`,
  `juju config ${INTEGRATOR} no-such-option=1`,
  `juju deploy ./build/${INTEGRATOR}.charm -n many`,
  'juju trust --no-such-flag',
  'juju no-such-command',
])('the check refuses: %s', (line) => expect(check(line)).rejects.toThrow(), 300_000);
