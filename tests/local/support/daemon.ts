import { afterEach, beforeEach } from '@jest/globals';
import { type ChildProcess, spawn } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import type { Server } from 'node:net';
import { dirname, join } from 'node:path';
import { createAzure } from '../../../lib/local/azure/index.js';
import { runCommand } from '../../../lib/local/cli/program.js';
import { serveController } from '../../../lib/local/daemon/server.js';
import { Home } from '../../../lib/local/home.js';
import type { LocalMachine, MachineSpec } from '../../../lib/local/machines/index.js';
import { probeCharm, useScratch, zip } from './charms.js';

/** A machine that needs no root: a directory, and ordinary processes whose Juju paths are moved into it. */
function directoryMachine(root: string, { hostname, files = {} }: MachineSpec, address: string): LocalMachine {
  const moved = (text: string) => text.replaceAll('/var/lib/juju', `${root}/var/lib/juju`);
  const children = new Set<ChildProcess>();
  const powerOff = async () => children.forEach((child) => process.kill(-child.pid!, 'SIGKILL'));
  for (const [path, { content, mode }] of Object.entries(files)) {
    mkdirSync(dirname(root + path), { recursive: true });
    writeFileSync(root + path, moved(content), { mode });
  }
  return {
    hostname,
    address,
    podRange: '',
    hostPath: (path) => root + path,
    spawn(command, args, { cwd = '/', env = {}, stdio } = {}) {
      const variables = { HOME: '/root', PATH: '/usr/bin:/bin', ...env };
      // A relative address, since the unit's own may be too long for a socket here.
      const socket = 'JUJU_AGENT_SOCKET_ADDRESS' in env && { JUJU_AGENT_SOCKET_ADDRESS: '../agent.socket' };
      const all = { ...JSON.parse(moved(JSON.stringify(variables))), ...socket };
      all.PATH += `:${root}/usr/bin`;
      const child = spawn(command, args.map(moved), { cwd: moved(cwd), env: all, stdio, detached: true });
      children.add(child.once('exit', () => children.delete(child)));
      return child;
    },
    commandLine: () => {
      throw new Error('there are no namespaces to enter');
    },
    run: () => Promise.reject(new Error('the daemon only spawns')),
    reboot: powerOff,
    destroy: () => powerOff().then(() => rmSync(root, { recursive: true, force: true })),
  };
}

/** For each test, the real command and the real daemon in this process, over their real sockets. */
export function useDaemon() {
  const scratch = useScratch();
  const local = {
    ...scratch,
    probe: scratch.write('probe.charm', zip(probeCharm())),
    home: new Home(scratch.root),
    machines: [] as LocalMachine[],
    /** Set it to make the next machines fail to boot. */
    bootError: '',
    answer: '',
    async attempt(...args: string[]) {
      const result = { exitCode: 0, stdout: '', stderr: '' };
      result.exitCode = await runCommand(args, local.home, {
        out: (text) => (result.stdout += text),
        err: (text) => (result.stderr += text),
        interactive: false,
        ask: async () => local.answer,
      });
      return result;
    },
    async juju(...args: string[]) {
      const { exitCode, stdout, stderr } = await local.attempt(...args);
      if (exitCode !== 0) throw new Error(`${args.join(' ')} exited with ${exitCode}\n${stdout}${stderr}`);
      return stdout;
    },
    json: async (...args: string[]) => JSON.parse(await local.juju(...args, '--format', 'json')),
    exec: (unit: string, script: string) => local.juju('exec', '-u', unit, '--', script),
    wait: () => local.juju('wait', '--timeout', '30s'),
    charmDirectory: (machine: number, unit: string) =>
      local.machines[machine]!.hostPath(`/var/lib/juju/agents/unit-${unit.replace('/', '-')}/charm`),
    history: (machine: number, unit: string) =>
      readFileSync(join(local.charmDirectory(machine, unit), 'history'), 'utf8')
        .trim()
        .split('\n'),
  };
  let server: Server;

  beforeEach(async () => {
    const root = scratch.directory();
    Object.assign(local, { home: new Home(join(root, 'home')), machines: [], bootError: '', answer: '' });
    local.home.create('default');
    const create = async (spec: MachineSpec) => {
      if (local.bootError) throw new Error(local.bootError);
      const number = local.machines.length;
      return (local.machines[number] = directoryMachine(join(root, String(number)), spec, `192.168.0.${number + 4}`));
    };
    server = await serveController(local.home, { host: { create, close() {} }, azure: createAzure(), certificate: '' });
  });

  afterEach(async () => {
    const { machines, applications } = await local.json('status');
    for (const name of Object.keys(applications))
      await local.attempt('remove-application', name, '--force', '--no-prompt');
    for (const id of Object.keys(machines)) await local.attempt('remove-machine', id, '--force', '--no-prompt');
    await local.wait();
    server.close();
  });
  return local;
}
