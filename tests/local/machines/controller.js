// A minimal controller for tests: it runs inside the private namespaces and obeys messages from its parent.
import { openMachineHost } from '../../../dist/lib/local/machines/index.js';
import { createInterface } from 'node:readline';

const host = openMachineHost(process.argv[2]);
const machines = new Map();

async function perform({ hostname, method, args }) {
  if (method === 'crash') process.kill(process.pid, 'SIGKILL');
  if (method !== 'create') return machines.get(hostname)[method](...args);
  const machine = await host.create(...args);
  machines.set(hostname, machine);
  return { address: machine.address, podRange: machine.podRange };
}

createInterface(process.stdin)
  .on('line', async (line) => {
    const request = JSON.parse(line);
    const reply = await perform(request).then(
      (value) => ({ value }),
      (error) => ({ error: error.message }),
    );
    console.log(JSON.stringify({ id: request.id, ...reply }));
  })
  .on('close', () => process.exit());
