import { afterAll, expect, test } from '@jest/globals';
import { execaSync } from 'execa';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { unpackCniResource } from '../../../charms/shared/kube-node/cni-resource.js';
import { ubuntuMachine } from '../../../lib/workload/ubuntu/machine.js';

const root = mkdtempSync(join(tmpdir(), 'cni-resource-'));
afterAll(() => rmSync(root, { recursive: true }));

/** The real programs and files, with the charm's two directories moved under `root`. */
const moved = (text: string): string => text.replace(/\/(opt\/cni|var\/lib\/charmkit)/, `${root}$&`);
const machine = {
  run: (command: string, args: string[]) => ubuntuMachine.run(command, args.map(moved)),
  remove: (path: string) => ubuntuMachine.remove(moved(path)),
  copyFile: (from: string, to: string, mode: number) => ubuntuMachine.copyFile(moved(from), moved(to), mode),
};

async function attach(content: Buffer | string): Promise<string | undefined> {
  const archive = join(root, 'resource');
  writeFileSync(archive, content);
  let problem: string | undefined;
  await unpackCniResource({
    machine,
    unit: { application: 'workers' },
    tools: { resourceGet: () => archive },
    setState: (state) => (problem = state.cniResourceProblem),
  } as never);
  return problem;
}

function archiveOf(programs: Record<string, string>): Buffer {
  const source = mkdtempSync(join(root, 'source-'));
  mkdirSync(join(source, 'bin'));
  writeFileSync(join(source, 'LICENSE'), 'text');
  symlinkSync('/etc/hostname', join(source, 'link'));
  for (const [name, content] of Object.entries(programs)) writeFileSync(join(source, name), content, { mode: 0o755 });
  return Buffer.from(execaSync('tar', ['-cz', '-C', source, '.'], { encoding: 'buffer' }).stdout);
}

test('the cni-plugins resource is unpacked, and a bad one leaves the plugins as they are', async () => {
  mkdirSync(join(root, 'var/lib'), { recursive: true });
  const directory = moved('/opt/cni/bin');
  const installed = () => readdirSync(directory).map((name) => `${name} ${readFileSync(join(directory, name))}`);

  expect(await attach(archiveOf({ bridge: '1', portmap: '1' }))).toBeUndefined();
  expect(await attach(archiveOf({ bridge: '2' }))).toBeUndefined();
  expect(installed()).toEqual(['bridge 2', 'portmap 1']);

  expect(await attach(archiveOf({ bridge: '3' }).subarray(0, -12))).toContain('cannot be unpacked');
  expect(await attach('<html>')).toMatch(/cannot be unpacked .*gzip.*juju attach-resource workers cni-plugins=/);
  expect(await attach(archiveOf({ 'bin/bridge': '4' }))).toContain('no program at its top level');
  expect(await attach('')).toBeUndefined();
  expect(installed()).toEqual(['bridge 2', 'portmap 1']);
  expect(readdirSync(join(root, 'var/lib'))).toEqual([]);
});
