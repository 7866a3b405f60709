// The framework's own `Machine`, on real systemd.
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { fetchBinaries } from '../../lib/local/machines/index.js';
import { eventually, openLab } from '../local/machines/lab.js';
import { bundled } from '../local/machines/script.js';

let lab, machine;
const script = await bundled(`import { ubuntuMachine } from './ubuntu/machine.js';
  const [method, ...args] = JSON.parse(process.env.CALL);
  console.log(JSON.stringify((await ubuntuMachine[method](...args)) ?? null));`);
const call = async (...words) =>
  JSON.parse(await machine.sh(`CALL='${JSON.stringify(words)}' node --input-type=module`, script));

beforeAll(async () => {
  await fetchBinaries(['1.34']);
  lab = await openLab();
  const jujuExec = '#!/bin/sh\necho "$(date +%s) $*" >>/run/calls\ntest ! -e /run/refuse\n';
  machine = await lab.create({ hostname: 'one', files: { '/usr/bin/juju-exec': { content: jujuExec, mode: 0o755 } } });
}, 300_000);
afterAll(() => lab?.close());

describe('wake-ups', () => {
  const calls = async () => (await machine.sh('cat /run/calls')).split('\n').filter(Boolean);
  const units = () => machine.sh("systemctl list-units --all --plain --no-legend 'charmkit-wake-*' | cut -d' ' -f1");
  beforeAll(() => machine.sh('mkdir -p /var/lib/juju/agents/unit-my-app-0; touch /run/calls'));

  test("a unit has one, the latest, and none of the first release's", async () => {
    await machine.sh('systemd-run --unit=charmkit-wake-my-app-0-at1 --on-active=1h --collect true');
    await machine.sh('systemd-run --unit=charmkit-wake-my-app-0-at2 --collect sleep infinity');
    for (const seconds of [3600, 1800, 1]) await call('wakeAfter', 'my-app/0', seconds);
    await eventually(async () => expect(await calls()).toHaveLength(1));
    expect((await calls())[0]).toMatch(/ my-app\/0 JUJU_DISPATCH_PATH=hooks\/charmkit-wake \.\/dispatch$/);
    expect(await units()).toBe('charmkit-wake-my-app-0.service');
  });

  test('one that fails is repeated later and later', async () => {
    await machine.sh(': >/run/calls; touch /run/refuse');
    await call('wakeAfter', 'my-app/0', 1);
    await eventually(async () => expect(await calls()).toHaveLength(3));
    const [first, second, third] = (await calls()).map((line) => parseInt(line));
    expect(second - first).toBeGreaterThanOrEqual(5);
    expect(third - second).toBeGreaterThanOrEqual(10);
    expect(await units()).toBe('charmkit-wake-my-app-0.service');
  });

  test('the service ends with its unit', async () => {
    await machine.sh('rmdir /var/lib/juju/agents/unit-my-app-0');
    await call('wakeAfter', 'my-app/0', 3600);
    await eventually(async () => expect(await units()).toBe(''));
  });
});

describe('snaps', () => {
  const daemon = 'snap.kube-scheduler.daemon';

  test('a daemon that waits for the plan does not run on its defaults', async () => {
    await call('installSnap', 'kube-scheduler', '1.34/stable/fix-1', false, 'when-planned');
    const shown = await machine.sh(`systemctl show -p ActiveState,UnitFileState ${daemon}`);
    expect(shown).toMatch(/^ActiveState=(inactive|failed)\nUnitFileState=disabled$/);
  });

  test('a branch reads as installed, though the list cuts it short', async () => {
    expect(await machine.sh('snap list kube-scheduler')).toContain('1.34/stable/…');
    expect(await call('snap', 'kube-scheduler')).toMatchObject({ channel: '1.34/stable/fix-1' });
  });
});
