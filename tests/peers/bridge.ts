// Puts a real ops charm in a TestModel. Its hook tools, secrets included, are the model's.
import { afterAll } from '@jest/globals';
import { execFileSync, spawn } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { JujuBoundary, ToolResult } from '../../lib/juju/boundary.js';
import type { TestModel } from '../../lib/testing/index.js';
import type { StandInOptions } from '../../lib/testing/stand-in.js';
import { python } from './support.js';

type Message = { args?: string[]; stdin?: string; files?: Record<string, string>; failure?: string };

/** Calls a tool, lending it the files that its arguments name. */
function callWith(juju: JujuBoundary, args: string[], files: [string, string][], stdin?: string): ToolResult {
  if (files.length === 0) return juju.call(args[0], args.slice(1), stdin);
  const [[path, content], ...others] = files;
  const renamed = (lent: string) => args.map((arg) => (arg.endsWith(path) ? arg.replace(path, lent) : arg));
  return juju.withFile(content, (lent) => callWith(juju, renamed(lent), others, stdin));
}

/** Starts Python for the tests of the enclosing file. A stand-in's hooks are synchronous, so it talks through pipes. */
export function usePythonCharm(source: string) {
  const directory = fs.mkdtempSync(join(tmpdir(), 'charmkit-bridge-'));
  const pipes = ['in', 'out'].map((name) => join(directory, name));
  execFileSync('mkfifo', pipes);
  const command = [...pipes, python('interfaces/bin/python'), '-B', '-Wignore', 'tests/peers/bridge.py', source];
  spawn('sh', ['-c', 'exec <"$0" >"$1"; shift; exec "$@"', ...command], { stdio: 'inherit' });
  const [input, output] = [fs.openSync(pipes[0], 'w'), fs.openSync(pipes[1], 'r')];
  afterAll(() => {
    for (const pipe of [input, output]) fs.closeSync(pipe);
    fs.rmSync(directory, { recursive: true });
  });

  function exchange(message: object): Message {
    fs.writeFileSync(input, `${JSON.stringify(message)}\n`);
    const buffer = Buffer.alloc(65_536);
    let line = '';
    while (!line.endsWith('\n')) {
      const length = fs.readSync(output, buffer);
      if (length === 0) throw new Error('bridge.py has ended');
      line += buffer.toString('ascii', 0, length);
    }
    return JSON.parse(line);
  }

  /** Gives what the libraries have told a unit's charm so far, as it noted it. */
  return function deploy(model: TestModel, name: string, options: StandInOptions) {
    const home = fs.mkdtempSync(join(directory, name));
    const folderOf = (unit: string) => join(home, unit.replace('/', '-'));
    const typed = (endpoints = {}) =>
      Object.fromEntries(Object.entries(endpoints).map(([endpoint, each]) => [endpoint, { interface: each }]));
    const metadata = {
      name,
      ...Object.fromEntries(['provides', 'requires', 'peers'].map((role) => [role, typed(options[role])])),
    };

    function onHook(juju: JujuBoundary): void {
      const folder = folderOf(juju.env.JUJU_UNIT_NAME);
      fs.mkdirSync(folder, { recursive: true });
      fs.writeFileSync(join(folder, 'metadata.yaml'), JSON.stringify(metadata));
      let message = exchange({ ...juju.env, JUJU_CHARM_DIR: folder, MODEL_TIME: String(model.now() / 1000) });
      while (message.args)
        message = exchange(callWith(juju, message.args, Object.entries(message.files), message.stdin ?? undefined));
      if (message.failure) throw new Error(message.failure);
    }
    model.deployStandIn(name, { ...options, onHook });
    return (unit = `${name}/0`) => JSON.parse(fs.readFileSync(join(folderOf(unit), 'heard.json'), 'utf8'));
  };
}
