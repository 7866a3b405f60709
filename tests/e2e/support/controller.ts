import { afterAll, beforeAll, test } from '@jest/globals';
import { execa } from 'execa';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Home } from '../../../lib/local/home.js';
import { commandOnNetwork } from '../../../lib/local/machines/index.js';
import type { ModelStatus, UnitStatus } from '../../../lib/local/views/status.js';
import type { TaskView } from '../../../lib/local/views/tasks.js';

export const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
export const JUJU_LOCAL = join(ROOT, 'bin/juju-local.js');

/** Where `npm run pack` puts a charm. */
export const packed = (charm: string): string => join(ROOT, 'build', `${charm}.charm`);

export interface Result {
  exitCode: number;
  stdout: string;
  stderr: string;
}

/** Tries until `probe` gives something truthy, and gives that. A probe that throws is tried again too. */
export async function eventually<T>(what: string, probe: () => T | Promise<T>, timeoutMs = 120_000): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (let pause = 100; ; pause = Math.min(pause * 2, 1000)) {
    let last: string;
    try {
      const value = await probe();
      if (value) return value;
      last = `got ${JSON.stringify(value)}`;
    } catch (error) {
      last = String(error);
    }
    if (Date.now() > deadline)
      throw new Error(`timed out after ${timeoutMs / 1000} s waiting for ${what}; last: ${last}`);
    await sleep(pause);
  }
}

/** A controller of its own, in a temporary JUJU_LOCAL_HOME, driven through the real command. */
export class TestController {
  /** For a test's own files. It goes with the controller. */
  directory = '';
  home = '';

  /** juju-local makes no TLS connection, and reading extra certificates would take Node longer than most commands. */
  get environment() {
    return { JUJU_LOCAL_HOME: this.home, NODE_EXTRA_CA_CERTS: undefined };
  }

  async bootstrap(...args: string[]): Promise<void> {
    this.directory = mkdtempSync(join(tmpdir(), 'juju-local-test-'));
    this.home = join(this.directory, 'home');
    await this.juju('bootstrap', ...args);
  }

  async destroy(): Promise<void> {
    if (this.directory === '') return;
    await this.juju('destroy-controller');
    rmSync(this.directory, { recursive: true, force: true });
  }

  /** Runs juju-local from the project's root, whatever its exit code. */
  async attempt(...args: string[]): Promise<Result> {
    const options = { cwd: ROOT, env: this.environment, reject: false, stripFinalNewline: false };
    const {
      exitCode = -1,
      stdout,
      stderr,
    } = await execa(process.execPath, [JUJU_LOCAL, ...args], { ...options, stdin: 'ignore' });
    return { exitCode, stdout, stderr };
  }

  /** Runs juju-local, and gives its stdout. Throws unless it exits with 0. */
  async juju(...args: string[]): Promise<string> {
    const { exitCode, stdout, stderr } = await this.attempt(...args);
    if (exitCode !== 0) throw new Error(`juju-local ${args.join(' ')} exited with ${exitCode}\n${stdout}${stderr}`);
    return stdout;
  }

  /** The same with `--format json`, parsed. */
  async json<T>(...args: string[]): Promise<T> {
    const end = args.includes('--') ? args.indexOf('--') : args.length;
    return JSON.parse(await this.juju(...args.toSpliced(end, 0, '--format', 'json')));
  }

  status(): Promise<ModelStatus> {
    return this.json('status');
  }

  async units(application: string): Promise<Record<string, UnitStatus>> {
    return (await this.status()).applications[application]?.units ?? {};
  }

  async wait(timeout = '10m'): Promise<void> {
    await this.juju('wait', '--timeout', timeout);
  }

  /** Runs bash in a unit's hook context, after the hook that it is in. Gives the output without its last newline. */
  async exec(unit: string, script: string): Promise<string> {
    return (await this.juju('exec', '--unit', unit, '--', script)).replace(/\n$/, '');
  }

  /** The same on a machine, by its number: at once, without hook tools. */
  async execOnMachine(machine: string, script: string): Promise<string> {
    return (await this.juju('exec', '--machine', machine, '--', script)).replace(/\n$/, '');
  }

  /** Runs an action. It may have failed: look at `status`. */
  async run(unit: string, action: string, ...params: string[]): Promise<TaskView> {
    const { stdout, stderr } = await this.attempt('run', '--format', 'json', '--wait', '5m', unit, action, ...params);
    if (stdout === '') throw new Error(`juju-local run ${unit} ${action} gave no result\n${stderr}`);
    return Object.values(JSON.parse(stdout))[0] as TaskView;
  }

  /** Runs a program of the host, such as kubectl or curl, where it can reach the machines. */
  async onNetwork(command: string, ...args: string[]): Promise<string> {
    return (await execa(...commandOnNetwork(new Home(this.home).machines, command, args))).stdout;
  }

  /** What a person would look at after a failure. */
  async diagnostics(): Promise<string> {
    const commands = [
      ['status', '--relations'],
      ['debug-log', '--lines', '150'],
      [
        'exec',
        '--all',
        '--wait',
        '20s',
        '--',
        'systemctl --failed --no-legend; journalctl --no-pager -n 25 | cut -c1-300',
      ],
    ];
    const results = await Promise.all(commands.map((args) => this.attempt(...args)));
    const daemon = await execa('tail', ['-n', '40', new Home(this.home).daemonLog], { reject: false });
    return [...results.map(({ stdout, stderr }) => stdout + stderr), daemon.stdout].join('\n');
  }

  /** Jest's `test`, which prints the diagnostics when it fails. */
  test(name: string, body: () => Promise<void>, timeoutMs = 900_000): void {
    const diagnosed = async (): Promise<void> => {
      try {
        await body();
      } catch (error) {
        process.stderr.write(`\n--- after "${name}" failed ---\n${await this.diagnostics()}\n`);
        throw error;
      }
    };
    test(name, diagnosed, timeoutMs);
  }
}

/** Bootstraps before the tests of the enclosing file or `describe`, and destroys after them, also on Ctrl-C. */
export function useController(...bootstrapArgs: string[]): TestController {
  const controller = new TestController();
  let watchdog: { end(): void } | undefined;
  beforeAll(async () => {
    await controller.bootstrap(...bootstrapArgs);
    // Its input closes however Jest ends, so no controller outlives a test run that was killed.
    const script = 'read -r done || { "$1" "$2" destroy-controller && rm -rf "$3"; }';
    const args = ['-c', script, 'sh', process.execPath, JUJU_LOCAL, controller.directory];
    const options = { env: { JUJU_LOCAL_HOME: controller.home }, detached: true, cleanup: false, reject: false };
    const { stdin } = execa('sh', args, { ...options, stdout: 'ignore', stderr: 'ignore' });
    watchdog = { end: () => stdin.end('done\n') };
  }, 900_000);
  afterAll(async () => {
    await controller.destroy().finally(() => watchdog?.end());
  }, 120_000);
  return controller;
}
