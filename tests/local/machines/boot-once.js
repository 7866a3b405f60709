// Usage: node boot-once.js SCRIPT. Boots a machine, prints the output of the shell script in it, and tears it down.
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { launchIsolated, openMachineHost, teardown } from '../../../dist/lib/local/machines/index.js';

const [, self, script, inside] = process.argv;

if (inside) {
  const host = openMachineHost(inside);
  const machine = await host.create({ hostname: 'once' });
  const { stdout, stderr } = await machine.run('sh', ['-c', script]);
  process.stdout.write(stdout + stderr);
  host.close();
} else {
  const directory = mkdtempSync(join(tmpdir(), 'machines-'));
  const args = [self, script, directory];
  await once(await launchIsolated({ directory, command: process.execPath, args, stdio: 'inherit' }), 'exit');
  await teardown(directory);
}
