import { existsSync, mkdtempSync, readdirSync, readlinkSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { clientOf } from '../../lib/local/client.js';
import { Home } from '../../lib/local/home.js';
import { readIsolation } from '../../lib/local/machines/isolation.js';
import { eventually, ROOT } from './support/controller.js';

const scratch = mkdtempSync(join(tmpdir(), 'start-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

function processesOn(network: string): string[] {
  return readdirSync('/proc').filter((pid) => {
    try {
      return /^\d+$/.test(pid) && readlinkSync(`/proc/${pid}/ns/net`) === network;
    } catch {
      return false;
    }
  });
}

test('Ctrl-C, even twice, leaves no process, cgroup or file behind', async () => {
  const start = execa(process.execPath, [join(ROOT, 'dist/charms/demo/quickstart/main.js')], {
    env: { TMPDIR: scratch },
    detached: true,
    reject: false,
    all: true,
  });
  let output = '';
  start.all.on('data', (chunk) => (output += chunk));
  // As a terminal does, to the whole foreground group.
  const pressCtrlC = () => process.kill(-start.pid, 'SIGINT');

  let network: string, cgroups: string[];
  try {
    await eventually('the integrator to be deployed', () => output.includes('juju-local trust'), 300_000);
    const home = new Home(join(scratch, readdirSync(scratch)[0], 'home'));
    await eventually('a machine to be up', async () => {
      const { document } = await clientOf(home)('status', { selectors: [], utc: true });
      return document.machines['0']['juju-status'].current === 'started';
    });
    const isolation = readIsolation(home.machines);
    network = readlinkSync(`/proc/${isolation.pid}/ns/net`);
    cgroups = isolation.cgroups.map(({ path }) => path);
    expect(processesOn(network)).not.toEqual([]);
    expect(cgroups.filter((path) => existsSync(path))).not.toEqual([]);
  } finally {
    if (start.exitCode === null) pressCtrlC();
  }
  await eventually('the clean-up to begin', () => output.includes('Cleaning up'));
  if (start.exitCode === null) pressCtrlC();

  expect(await start).toMatchObject({ exitCode: 130, stderr: expect.not.stringContaining('ERROR') });
  expect(processesOn(network)).toEqual([]);
  expect(cgroups.filter((path) => existsSync(path))).toEqual([]);
  expect(readdirSync(scratch)).toEqual([]);
}, 600_000);
