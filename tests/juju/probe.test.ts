// A charm that logs every hook and every hook tool's answer goes through the scenario that real Juju was recorded in.
import { beforeAll, expect, test } from '@jest/globals';
import { createTwoFilesPatch } from 'diff';
import { join } from 'node:path';
import { CONTROLLER_NAME } from '../../lib/local/home.js';
import { ROOT } from '../e2e/support/controller.js';
import { useScratch } from '../local/support/charms.js';
import { appliesTo, DIFFERENCES, edited } from './probe/differences.js';
import { normalise } from './probe/normalise.js';
import { Recorder } from './probe/recorder.js';
import { packProbes, playScenario } from './probe/scenario.js';
import { mapParts, PARTS, readRecording, save, type Transcript } from './probe/transcript.js';
import { SLOW_MS, useModels } from './support/model.js';

const [model] = useModels('probe');
const charms = useScratch().root;
const recording = readRecording();

let seen: Transcript;
let expected: Transcript;

beforeAll(async () => {
  const ids = await model.addMachines(3);
  const { model: about, machines } = await model.status();
  const controller = { local: about.controller === CONTROLLER_NAME, version: about.version };

  packProbes(charms);
  // juju-local has queued a command's hooks when the command returns. Juju's daemons hear of it a little later.
  const recorder = new Recorder(model, charms, controller.local ? 0 : 3000);
  await playScenario(recorder);
  const transcript = await recorder.finish();

  const addresses = ids.map((id) => [machines[id]['dns-name'] ?? '', ...(machines[id]['ip-addresses'] ?? [])]);
  const differences = DIFFERENCES.filter((difference) => appliesTo(difference, controller));
  seen = mapParts((part) => normalise(transcript[part], addresses));
  expected = mapParts((part) => edited(part, normalise(recording[part]), differences));
  save(seen, join(ROOT, 'build/probe'));
}, 2 * SLOW_MS);

test.each(PARTS)('the %s are as recorded, but for the listed differences', (part) => {
  if (seen[part] !== expected[part]) {
    throw new Error(
      createTwoFilesPatch('expected', `build/probe/${part}.txt`, expected[part], seen[part], '', '', { context: 2 }),
    );
  }
  expect(seen[part]).toBe(expected[part]);
});
