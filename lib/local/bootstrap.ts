import { closeSync, existsSync, openSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { clientOf } from './client.js';
import { CommandError } from './errors.js';
import type { Home } from './home.js';
import {
  fetchBinaries,
  findObstacle,
  isRunning,
  launchIsolated,
  NO_CNI_VARIABLE,
  PACKAGES_VARIABLE,
  REAL_PROGRAMS_VARIABLE,
  teardown,
} from './machines/index.js';

const START_TIMEOUT_MS = 120_000;

export interface BootstrapOptions {
  model: string;
  config: Record<string, unknown>;
  /** Kubernetes versions to fetch now, such as `1.29`, and not when a charm first installs them. */
  kubernetes: string[];
  /** Programs to build with Go, and to run in place of their placeholders. */
  real?: string[];
  /** Debian packages that machines can install, besides those of the Kubernetes charms. */
  packages?: string[];
  /** False gives machines with no CNI config and no CNI plugins. */
  cni?: boolean;
  progress(line: string): void;
}

async function startDaemon(home: Home, { real = [], packages = [], cni = true }: BootstrapOptions): Promise<void> {
  const log = openSync(home.daemonLog, 'a', 0o600);
  const daemon = await launchIsolated({
    directory: home.machines,
    command: process.execPath,
    args: [fileURLToPath(new URL('daemon/main.js', import.meta.url))],
    env: {
      ...process.env,
      JUJU_LOCAL_HOME: home.path,
      [REAL_PROGRAMS_VARIABLE]: real.join(','),
      [PACKAGES_VARIABLE]: packages.join(','),
      [NO_CNI_VARIABLE]: cni ? '' : 'true',
    },
    stdio: ['ignore', log, log],
  }).finally(() => closeSync(log));
  daemon.unref();
  const answers = (): Promise<boolean> => clientOf(home)('modelConfig', {}).then(Boolean, () => false);
  for (
    const deadline = Date.now() + START_TIMEOUT_MS;
    !(existsSync(home.socket) && (await answers()));
    await sleep(25)
  ) {
    if (isRunning(home.machines) && Date.now() < deadline) continue;
    throw new CommandError(`the controller did not start:\n${readFileSync(home.daemonLog, 'utf8').trim()}`);
  }
}

/** Starts a controller. If that fails, it removes whatever it had made. */
export async function bootstrap(home: Home, options: BootstrapOptions): Promise<void> {
  const obstacle = findObstacle();
  if (obstacle) throw new CommandError(`cannot bootstrap: ${obstacle.reason}; ${obstacle.remedy}`);
  if (!home.bootstrapped) await fetchBinaries(options.kubernetes, options.progress, options.real, options.packages);
  home.create(options.model);
  try {
    await startDaemon(home, options);
    await clientOf(home)('modelConfig', { changes: options.config });
  } catch (error) {
    await destroyController(home);
    throw error;
  }
}

/** Destroys the controller. It does not ask the daemon, so it works after a crash too. */
export function destroyController(home: Home): Promise<void> {
  return home.remove(() => teardown(home.machines));
}
