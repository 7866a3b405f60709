import { randomUUID } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { charmFiles } from '../../lib/charm/metadata.js';
import { dispatchRecorded } from '../../lib/charm/recording.js';
import { defineCharm, option } from '../../lib/index.js';
import { Model } from '../../lib/model/index.js';
import { boundaryOf } from '../../lib/testing/execution.js';
import { MemoryMachine, replayHook } from '../../lib/testing/index.js';

const folder = mkdtempSync(join(tmpdir(), 'replay-'));
const file = join(folder, 'failed-hook.json');
afterAll(() => rmSync(folder, { recursive: true }));

/** Its step runs after a service has started, writes a random value, and reads what a command prints. */
const charmThat = (read: (text: string) => unknown) =>
  defineCharm({
    ...{ name: 'site', summary: '', description: '' },
    config: { token: option.string({ description: '', default: 'very-secret', sensitive: true }) },
    plan: () => ({
      services: [{ name: 'site' }],
      steps: [
        {
          name: 'register',
          inputs: null,
          after: ['site'],
          async run({ machine, config }) {
            machine.writeFile('/etc/site.id', randomUUID(), 0o600);
            read(`${(await machine.run('register', [randomUUID()])).stdout} ${config.token}`);
          },
        },
      ],
    }),
  });
const broken = charmThat((text) => {
  throw new Error(`cannot read ${text}`);
});

beforeAll(async () => {
  const machine = new MemoryMachine();
  machine.defineCommand('register', () => ({ stdout: 'an odd answer' }));
  const model = new Model({ now: () => machine.now() }, {}, 1);
  model.deploy({ ...charmFiles(broken), ref: '' });
  model.startMachine('0');
  for (let exitCode = 0; exitCode === 0;) {
    const run = model.begin('site/0');
    const outcome = await dispatchRecorded(broken, boundaryOf(run), machine);
    run.finish(({ exitCode } = outcome));
    writeFileSync(file, JSON.stringify(outcome.recording));
  }
});

test('the failure comes back, from what the machine answered then', async () => {
  const replay = await replayHook(broken, file);
  expect(replay).toEqual({
    result: 'failed',
    error: expect.stringMatching(/cannot read an odd answer[^]*replay\.test/),
  });
  expect(JSON.stringify(replay)).not.toContain('very-secret');
});

test('a charm that is put right gets past the end of the recording', async () => {
  const seen = [];
  expect(
    (
      await replayHook(
        charmThat((text) => seen.push(text)),
        file,
      )
    ).result,
  ).toBe('diverged');
  expect(seen).toEqual(['an odd answer very-secret']);
});

test('a copy with a byte order mark and CRLF replays too', async () => {
  const copy = join(folder, 'copy.json');
  writeFileSync(copy, `\ufeff${readFileSync(file, 'utf8')}\r\n`);
  expect((await replayHook(broken, copy)).result).toBe('failed');
});

test.each([
  [(text) => text.slice(0, 2000), 'is not a whole recording'],
  [() => 'null', 'is not a whole recording'],
  [(text) => text.replace('"version":1', '"version":2'), 'a newer charmkit'],
  [(text) => text.replace('"charm":"site"', '"charm":"db"'), 'is a recording of db, not of site'],
])('another file is refused (%#)', async (edit, reason) => {
  const other = join(folder, 'other.json');
  writeFileSync(other, edit(readFileSync(file, 'utf8')));
  await expect(replayHook(broken, other)).rejects.toThrow(reason);
});
