import { expect, test } from '@jest/globals';
import { defineCharm } from '../../lib/index.js';
import { runHook, TestModel } from '../../lib/testing/index.js';

const heard: string[] = [];
const charm = defineCharm({
  ...{ name: 'vault', summary: '', description: '' },
  plan: () => ({}),
  on: {
    install: ({ tools }) => void tools.secretAdd({ key: 'lease' }, { owner: 'unit', label: 'lease', expire: '90m' }),
    'leader-elected': ({ tools }) => void tools.secretAdd({ key: 'first' }, { label: 'login', rotate: 'hourly' }),
    'secret-rotate'({ tools, event, unit, machine }) {
      heard.push(`${unit.name} rotates ${event.secret.label}`);
      tools.secretSet(event.secret.uri, { key: String(machine.now()) });
    },
    'secret-expired'({ tools, event, unit }) {
      heard.push(`${unit.name} loses ${event.secret.label}`);
      tools.secretRemove(event.secret.uri);
    },
  },
});

test("each timer reaches the secret's owner when the test's clock passes it", async () => {
  const model = new TestModel();
  model.deploy(charm, { units: 2 });
  await model.settle();
  const after = async (minutes: number) => {
    heard.length = 0;
    model.advance(minutes * 60);
    await model.settle();
    return heard.sort();
  };
  expect(await after(55)).toEqual([]);
  expect(await after(6)).toEqual(['vault/0 rotates login']);
  expect(await after(30)).toEqual(['vault/0 loses lease', 'vault/1 loses lease']);
  expect(await after(20)).toEqual([]);
  expect(await after(10)).toEqual(['vault/0 rotates login']);
  expect(await after(10_000)).toEqual(['vault/0 rotates login']);
  expect(await after(1)).toEqual([]);
});

test("runHook carries a unit's secret and its timers to the next hook", async () => {
  const installed = await runHook(charm, 'install');
  expect(installed.secrets).toMatchObject([{ owner: 'unit', expires: installed.machine.now() + 90 * 60_000 }]);
  expect((await runHook(charm, 'update-status', installed)).secrets[0].expires).toBe(installed.secrets[0].expires);
  expect((await runHook(charm, 'secret-expired', installed)).secrets).toEqual([]);
});
