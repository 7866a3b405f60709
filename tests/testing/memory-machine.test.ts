import { expect, test } from '@jest/globals';
import { MemoryMachine, TestModel } from '../../lib/testing/index.js';
import { MachineError } from '../../lib/plan/machine.js';

test('files have modes and directories, and a full disk refuses writes', () => {
  const machine = new MemoryMachine();
  machine.writeFile('/etc/a/b', 'x', 0o600);
  machine.copyFile('/etc/a/b', '/etc/ab', 0o644);
  expect([machine.listDirectory('/etc'), machine.fileMode('/etc/a/b')]).toEqual([['a', 'ab'], 0o600]);
  machine.diskFull = true;
  expect(() => machine.writeFile('/etc/ab', 'y', 0o644)).toThrow(MachineError);
  machine.remove('/etc/a');
  expect([...machine.files]).toEqual([['/etc/ab', { content: 'x', mode: 0o644 }]]);
});

test('a service that exits is started again until its file is good, and keeps what it read', async () => {
  const machine = new MemoryMachine();
  machine.defineService('s', (process) => process.readFile('/f') === undefined && process.exit('no /f'));
  await machine.restartService('s');
  const first = await machine.serviceState('s');
  await machine.sleep(1000);
  expect([first.running, (await machine.serviceState('s')).invocation === first.invocation]).toEqual([false, false]);
  expect(await machine.serviceLog('s', machine.now())).toEqual(['no /f']);
  machine.writeFile('/f', 'one', 0o644);
  await machine.sleep(1000);
  expect(machine.running()).toEqual(['s']);
  machine.writeFile('/f', 'two', 0o644);
  expect(machine.process('s').readFile('/f')).toBe('one');
  machine.powerOff();
  machine.powerOn();
  expect([machine.process('s').readFile('/f'), machine.restarts()]).toEqual(['two', ['s']]);
});

test('a snap refresh restarts its services', async () => {
  const machine = new MemoryMachine();
  await expect(machine.setSnapOption('k', 'args', '-v')).rejects.toThrow('not found');
  await machine.installSnap('k', '1.29/stable');
  await machine.restartService('snap.k.daemon');
  await machine.setSnapOption('k', 'args', '-v');
  await machine.installSnap('k', '1.30/stable');
  expect([machine.process('snap.k.daemon').snapOption('k', 'args'), (await machine.snap('k')).version]).toEqual([
    '-v',
    '1.30.0',
  ]);
});

test('commands are missing unless defined, and a daemon ends on a match or a time-out', async () => {
  const machine = new MemoryMachine();
  machine.defineCommand('daemon', () => ({ ended: 'timed-out', stderr: 'serving' }));
  const start = machine.now();
  const ends = [];
  for (const [command, until] of [['nothing'], ['/bin/daemon', /serving/], ['daemon', /other/]]) {
    ends.push((await machine.run(command, [], { until, timeoutMs: 500 })).ended);
  }
  expect([ends, machine.now() - start]).toEqual([['missing', 'matched', 'timed-out'], 500]);
});

test('requests reach only the servers of the model', async () => {
  const model = new TestModel();
  model.deployStandIn('a', { units: 2 });
  const [one, two] = model.machines();
  one.listen(80, (_request, from) => ({ body: from.id }));
  model.serve('https://api.example/', () => ({ status: 204 }));
  const urls = [`http://${one.address}/`, 'http://127.0.0.1/', 'https://api.example/x', 'https://other.example/'];
  const statuses = async () => (await Promise.all(urls.map((url) => two.request({ url })))).map(({ status }) => status);
  expect(await statuses()).toEqual([200, 0, 204, 0]);
  model.removeUnit('a/0', { force: true });
  expect(await statuses()).toEqual([0, 0, 204, 0]);
});
