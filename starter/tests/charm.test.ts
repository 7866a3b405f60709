import assert from 'node:assert/strict';
import { test } from 'node:test';
import { TestModel, type MemoryMachine } from 'charmkit/testing';
import charm from '../src/charm.js';

/** Plays the server: it reads its file when it starts, and cannot have port 22. */
function onMachine(machine: MemoryMachine): void {
  machine.defineService('my-charm', (process) => {
    const { port, greeting } = JSON.parse(process.readFile('/etc/my-charm/server.json') ?? '');
    if (port === 22) process.exit('Error: address already in use');
    else machine.listen(port, () => ({ status: 200, body: greeting }));
  });
}

async function deployed(): Promise<TestModel> {
  const model = new TestModel({ onMachine });
  model.deploy(charm, { units: 2 });
  await model.settle();
  return model;
}

test('a new greeting reaches every unit', async () => {
  const model = await deployed();
  model.config('my-charm', { greeting: 'Ahoy' });
  await model.settle();
  for (const { name } of model.units()) assert.equal((await model.run(name, 'fetch')).results.answer, 'Ahoy');
  await model.checkIdempotent();
});

test('a port that is taken is rolled back, and touches one unit', async () => {
  const model = await deployed();
  model.resetCounts();
  model.config('my-charm', { port: 22 });
  await model.settle();
  assert.match(model.application('my-charm').status.message, /address already in use/);
  assert.equal(model.machines().filter((machine) => machine.restarts().length > 0).length, 1);
  assert.equal((await model.run('my-charm/0', 'fetch')).results.answer, 'Hello');
});

test('a proxy is told where the server is', async () => {
  const model = await deployed();
  model.deployStandIn('proxy', { requires: { backend: 'http' } });
  const relation = model.relate('proxy', 'my-charm');
  await model.settle();
  const { hostname, port } = model.bag(relation, 'my-charm/1');
  assert.deepEqual([hostname, port], [model.unit('my-charm/1').address, '8080']);
});
