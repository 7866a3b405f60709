// `npm start`
import { mkdtempSync, rmSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { readRuntime } from '../../../lib/pack/runtime.js';
import { CommandError, messageOf } from '../../../lib/local/errors.js';
import { Home } from '../../../lib/local/home.js';
import { fetchBinaries, findObstacle } from '../../../lib/local/machines/index.js';
import { Narrator } from './narrator.js';
import { RealStage } from './real.js';
import { StoryError } from './stage.js';
import { KUBERNETES, Story } from './story.js';

const say = new Narrator(process.stdout);
const interruption = new AbortController();

/** Why real machines cannot be had, and how to get them. Fetches their programs on the way. */
async function whyNoMachines(): Promise<string | undefined> {
  const obstacle = findObstacle();
  if (obstacle) return `${obstacle.reason}; to get them, ${obstacle.remedy}`;
  try {
    readRuntime(process.execPath);
  } catch (error) {
    return `${messageOf(error).split('; ')[0]}; to get them, run this with an official build of Node`;
  }
  try {
    await fetchBinaries([KUBERNETES], (line) => console.error(line));
    return undefined;
  } catch (error) {
    const reason = messageOf(error).replace(/\s+/g, ' ').slice(0, 200);
    return `${reason}; to get them, run this where apt and conda-forge can be reached`;
  }
}

async function tellInProcess(reason: string, keep: boolean): Promise<void> {
  say.line(`No real machines: ${reason}.`, 'yellow');
  say.line('The same charms run on the in-process model instead, where Kubernetes and Azure are simulated.');
  const { SimulatedStage } = await import('./simulated.js');
  await new Story(new SimulatedStage(interruption.signal), say).tell();
  if (keep) say.line('The in-process model ends with this program, so --keep has nothing to keep.');
}

async function tellOnMachines(keep: boolean): Promise<void> {
  const kept = Home.fromEnvironment(process.env);
  if (keep && kept.bootstrapped) {
    throw new StoryError(`${kept.path} already has a controller; remove it with: npx juju-local destroy-controller`);
  }
  const folder = mkdtempSync(join(tmpdir(), 'charmkit-start-'));
  const home = keep ? kept : new Home(join(folder, 'home'));
  const stage = new RealStage(home, folder, say, interruption.signal);
  try {
    say.line('Real Kubernetes programs, on machines made of Linux namespaces, with stand-ins for Juju and Azure.');
    say.line('Each `juju-local` command but `bootstrap`, `wait` and `azure` is the same with `juju`.');
    say.command('npm run pack');
    say.command('juju-local bootstrap');
    for (const result of await Promise.allSettled([stage.pack(), stage.bootstrap()])) {
      if (result.status === 'rejected') throw result.reason;
    }
    await new Story(stage, say).tell();
    say.line(`Done in ${Math.round(process.uptime())} s.`);
  } finally {
    if (keep && home.bootstrapped) {
      say.heading('The model is still up. Try:');
      say.line('  npx juju-local status');
      say.line('  npx juju-local run kubernetes-worker/0 show-config');
      say.line('  npx juju-local destroy-controller');
    } else {
      say.line('Cleaning up. To keep the model next time: npm start -- --keep');
      await stage.destroy();
    }
    rmSync(folder, { recursive: true, force: true });
  }
}

const { keep = false, inProcess = false } = new Command('npm start --')
  .description('Deploy Kubernetes on a local model, move its subnet, and watch the change reach every unit.')
  .option('--keep', 'leave the model up afterwards')
  .option('--in-process', 'use simulated machines, even where real ones can be had')
  .parse()
  .opts<{ keep?: boolean; inProcess?: boolean }>();

function interrupt(signal: NodeJS.Signals): void {
  process.exitCode = 128 + constants.signals[signal];
  interruption.abort();
}
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(signal, interrupt);
process.stdout.on('error', () => interrupt('SIGPIPE'));

try {
  const reason = inProcess ? '--in-process was given; to get them, leave it out' : await whyNoMachines();
  interruption.signal.throwIfAborted();
  await (reason ? tellInProcess(reason, keep) : tellOnMachines(keep));
} catch (error) {
  if (!interruption.signal.aborted) {
    if (!(error instanceof StoryError || error instanceof CommandError)) throw error;
    console.error(`ERROR ${error.message}`);
    process.exitCode = 1;
  }
}
