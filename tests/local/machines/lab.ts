import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { launchIsolated, PACKAGES_VARIABLE, teardown } from '../../../lib/local/machines/index.js';

/** Starts controller.js in private namespaces, and drives its machines from outside. */
export async function openLab(packages: string[] = []) {
  // Mount options and shell words are both easy to break with such a name.
  const home = mkdtempSync(join(tmpdir(), 'machines, a:b '));
  const directory = join(home, 'machines');
  const controller = await launchIsolated({
    directory,
    command: process.execPath,
    args: [fileURLToPath(new URL('controller.js', import.meta.url)), directory],
    env: { ...process.env, [PACKAGES_VARIABLE]: packages.join(',') },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const exited = once(controller, 'exit');
  const waiting = new Map();
  createInterface(controller.stdout).on('line', (line) => {
    const reply = JSON.parse(line);
    waiting.get(reply.id)(reply);
  });

  async function call(hostname, method, ...args) {
    const id = waiting.size;
    const replied = new Promise((resolve) => waiting.set(id, resolve));
    controller.stdin.write(`${JSON.stringify({ id, hostname, method, args })}\n`);
    const reply = await Promise.race([replied, exited.then(() => ({ error: 'the controller ended' }))]);
    if (reply.error) throw new Error(reply.error);
    return reply.value;
  }

  async function create(spec) {
    const machine = {
      hostname: spec.hostname,
      ...(await call(spec.hostname, 'create', spec)),
      call: (method, ...args) => call(spec.hostname, method, ...args),
      /** Gives the script's output, and throws if it fails. */
      async sh(script, input?) {
        const { exitCode, stdout, stderr } = await machine.call('run', 'bash', ['-eo', 'pipefail', '-c', script], {
          input,
        });
        if (exitCode !== 0) throw new Error(`${script}\nexited with ${exitCode}\n${stdout}${stderr}`);
        return stdout.trim();
      },
    };
    return machine;
  }

  async function close() {
    await teardown(directory);
    rmSync(home, { recursive: true, force: true });
  }

  return { home, directory, call, create, close };
}

export async function eventually(check, timeoutMs = 45_000) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(250);
    }
  }
}
