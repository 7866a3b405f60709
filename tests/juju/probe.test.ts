// A charm that logs every hook and every hook tool's answer goes through the scenario that real Juju was recorded in.
import { beforeAll, expect, test } from '@jest/globals';
import { structuredPatch } from 'diff';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CONTROLLER_NAME } from '../../lib/local/home.js';
import { ROOT } from '../e2e/support/controller.js';
import { useScratch } from '../local/support/charms.js';
import { appliesTo, type Controller, DIFFERENCES, edited, isAtLeast } from './probe/differences.js';
import { withoutRaces } from './probe/races.js';
import { normalise } from './probe/normalise.js';
import { type Logs, Recorder } from './probe/recorder.js';
import { packProbes, playScenario } from './probe/scenario.js';
import { mapParts, PARTS, readRecorded, save, type Transcript } from './probe/transcript.js';
import { SLOW_MS, useModels } from './support/model.js';

const [model] = useModels('probe');
const charms = useScratch().root;
const recording = mapParts(readRecorded);

let controller: Controller;
let recorder: Recorder;
let seen: Transcript;
let expected: Transcript;

beforeAll(async () => {
  const ids = await model.addMachines(3);
  const { model: about, machines } = await model.status();
  controller = { local: about.controller === CONTROLLER_NAME, version: about.version };

  packProbes(charms);
  // juju-local has queued a command's hooks when the command returns. Juju's daemons hear of it a little later.
  recorder = new Recorder(model, charms, controller.local ? 0 : 3000);
  await playScenario(recorder);
  const transcript = await recorder.finish();

  const addresses = ids.map((id) => [machines[id]['dns-name'] ?? '', ...(machines[id]['ip-addresses'] ?? [])]);
  const differences = DIFFERENCES.filter((difference) => appliesTo(difference, controller));
  seen = mapParts((part) => normalise(transcript[part], addresses));
  expected = mapParts((part) => edited(part, normalise(recording[part]), differences));
  save(seen, join(ROOT, 'build/probe'));
}, 2 * SLOW_MS);

test.each(PARTS)('the %s are as recorded, but for the listed differences', (part) => {
  const [wanted, got] = [expected[part], seen[part]].map((text) => (part === 'hooks' ? withoutRaces(text) : text));
  const { hunks } = structuredPatch('', '', wanted, got, '', '', { context: 2 });
  expect(hunks.flatMap(({ lines }) => lines)).toEqual([]);
});

test(
  'a secret that is removed gets `secret-remove` again for an old revision, and Juju refuses that removal',
  async () => {
    const exec = (script: string) => model.juju('exec', '--unit', 's/0', '--', script);
    await model.juju('deploy', join(charms, 'probe.charm'), 's', '--to', '0');
    await recorder.until('the unit to start', (logs) => /^start/m.test(logs['s-0'] ?? ''));
    const secret = (await exec('secret-add key=one')).trim();
    await exec(`secret-set ${secret} key=two`);
    const removals = (logs: Logs) => logs['s-0'].match(/^secret-remove .* secret_revision=1 /gm)?.length ?? 0;
    await recorder.until('the old revision to be removed', (logs) => removals(logs) === 1);
    await recorder.settle('secret-set');

    await exec(`secret-remove ${secret}`);
    await recorder.settle('secret-remove');
    const { message = '' } = (await model.units())['s/0']['workload-status'];
    const [recorded] = /hook failed: .*/.exec(readRecorded('secret-gone'));
    // Later versions take the removal of what is gone.
    expect(message).toBe(isAtLeast(controller.version, '3.6.11') ? '' : recorded);
  },
  SLOW_MS,
);

test('docs/reference/juju-local.md lists the same differences', () => {
  const page = readFileSync(join(ROOT, 'docs/reference/juju-local.md'), 'utf8');
  const [section = ''] = /^## Differences from the recordings\n.*?(?=^## |$(?!\n))/ms.exec(page) ?? [];
  const rows = section.match(/^\|.*\|$/gm)?.slice(2) ?? [];
  const cells = rows.map((row) =>
    row
      .slice(1, -1)
      .split('|')
      .map((cell) => cell.trim()),
  );
  expect(cells).toEqual(DIFFERENCES.map(({ cause, what, reason }) => [cause, what, reason]));
});

test.each(DIFFERENCES)('the difference "$what" changes the recording', ({ edits }) => {
  for (const [part, recorded, instead] of edits) {
    const text = normalise(recording[part]);
    expect(text.replace(recorded, instead)).not.toBe(text);
  }
});
