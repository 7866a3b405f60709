// `npm run simulate`: docs/internals/simulation.md has the manual.
import { Command, InvalidArgumentError } from 'commander';
import '../../support/quick-rsa-keys.js';
import { report, shrink } from './report.js';
import { restartRandomBytes } from './seeded-bytes.js';
import { EVENTS, kindsOf, simulate, type Scenario } from './simulate.js';

function run(scenario: Scenario) {
  restartRandomBytes();
  return simulate(scenario);
}

function parseSeeds(text: string): number[] {
  return text.split(',').flatMap((part) => {
    const [, from, to = from] = /^(\d{1,9})(?:-(\d{1,9}))?$/.exec(part.trim()) ?? [];
    if (from === undefined || Number(to) < Number(from)) throw new InvalidArgumentError('Give 7, 1-30 or 3,8,20-25.');
    return Array.from({ length: Number(to) - Number(from) + 1 }, (_, index) => Number(from) + index);
  });
}

function parseKinds(text: string): string[] {
  const kinds = text.split(',').map((kind) => kind.trim());
  const unknown = kinds.find((kind) => !Object.hasOwn(EVENTS, kind));
  if (unknown === undefined) return kinds;
  throw new InvalidArgumentError(`There is no "${unknown}". Choose from: ${Object.keys(EVENTS).join(', ')}.`);
}

const command = new Command('npm run simulate --')
  .description('Runs the three charms under random commands and faults.')
  .argument('<seeds>', 'such as 7, 1-30 or 3,8,20-25', parseSeeds)
  .option('--only <kinds>', `draw only these kinds of event: ${Object.keys(EVENTS).join(', ')}`, parseKinds)
  .option('--without <kinds>', 'never draw these kinds', parseKinds)
  .option('--events <numbers>', 'leave out all events but these', parseSeeds)
  .option('--shrink', 'leave out the events that a failure does not need')
  .option('--hooks', 'print every hook, restart and log line')
  .parse();

const [seeds] = command.processedArgs;
const { only, without, events, hooks, shrink: shrinks } = command.opts();
if (kindsOf({ only, without }).length === 0) command.error('error: --without leaves no kind of event');

const failures = new Map<string, number[]>();
let hookCount = 0;
for (const seed of seeds) {
  let scenario: Scenario = { seed, only, without, events };
  let result = await run(scenario);
  const rule = result.violation?.rule;
  hookCount += result.hooks;
  if (rule) failures.set(rule, [...(failures.get(rule) ?? []), seed]);
  if (rule && shrinks) ({ scenario, result } = await shrink(scenario, result, run));
  const isTold = rule || hooks || seeds.length === 1;
  console.log(isTold ? `${report(scenario, result, hooks ? Infinity : undefined)}\n` : `seed ${seed}: passed`);
}

const { user, system } = process.cpuUsage();
const failed = [...failures.values()].flat().length;
const cost = `${Math.round(hookCount / seeds.length)} hooks and ${((user + system) / 1e6 / seeds.length).toFixed(1)} s of CPU`;
console.log(`${seeds.length - failed} of ${seeds.length} seeds passed, with ${cost} each`);
for (const [rule, numbers] of failures) console.log(`  ${rule}: ${numbers.join()}`);
process.exitCode = failed > 0 ? 1 : 0;
