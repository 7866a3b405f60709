import { describe, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { probeCharm, zip } from './support/charms.js';
import { useDaemon } from './support/daemon.js';

const local = useDaemon();

async function deploy(...args: string[]) {
  await local.juju('deploy', local.probe, ...args);
  await local.wait();
}

/** Shell that waits for a file, and gives up in time for the test to say so. */
const awaitFile = (path: string) => `for i in $(seq 500); do [ -e ${path} ] && break; sleep 0.02; done; [ -e ${path} ]`;

describe('hook tools', () => {
  test('arguments, input, output, files and exit codes pass unchanged', async () => {
    await deploy();
    const text = ` "a" 'b' $HOME \\ é🙂\n\tz${'x'.repeat(60_000)}\n`;
    const file = local.write('bag.json', JSON.stringify({ key: text }));
    expect(await local.exec('probe/0', `state-set --file - < ${file}; state-get key --format json`)).toBe(
      `${JSON.stringify(text)}\n`,
    );

    const relative = 'mkdir d; echo "k: v" > d/f; state-set --file d/f; state-get k -o d/out; cat d/out';
    expect(await local.exec('probe/0', relative)).toBe('v\n');
    await local.exec('probe/0', `status-set blocked $' two\\nlines é '`);
    expect((await local.json('status')).applications.probe.units['probe/0']['workload-status'].message).toBe(
      ' two\nlines é ',
    );

    expect(await local.exec('probe/0', 'echo unread | { is-leader; cat; }')).toBe('True\nunread\n');
    expect(await local.exec('probe/0', 'relation-get -r 9 - x/0 2>&1; echo $?')).toMatch(
      /^ERROR .*relation not found\n2\n$/,
    );
    expect(await local.exec('probe/0', 'state-set --file nothing 2>&1; echo $?')).toMatch(
      /no such file or directory\n1\n$/,
    );
  });

  test('a secret is added once, from several files', async () => {
    await deploy();
    const script = 'printf 1 > a; printf 2 > b; secret-get $(secret-add one#file=$PWD/a two#file=$PWD/b) --format json';
    expect(await local.exec('probe/0', script)).toBe('{"one":"1","two":"2"}\n');
    expect(Object.keys(await local.json('secrets'))).toHaveLength(1);
  });

  test('a child that outlives its hook neither holds it up nor keeps the tools', async () => {
    await deploy();
    await local.exec('probe/0', `(${awaitFile('go')}; is-leader 2> draft; mv draft late) &`);
    expect(await local.exec('probe/0', `touch go; ${awaitFile('late')}; cat late`)).toContain('its hook has ended');
  });
});

describe('hooks', () => {
  test('they overlap on different machines, and never on one', async () => {
    const meeting = local.directory();
    const meet = `touch ${meeting}/$JUJU_MACHINE_ID; ${awaitFile(`${meeting}/0`)}; ${awaitFile(`${meeting}/1`)}`;
    const alone = `mkdir ${meeting}/lock$JUJU_MACHINE_ID; ${meet}; sleep 0.02; rmdir ${meeting}/lock$JUJU_MACHINE_ID`;
    await local.juju('deploy', local.probe, '-n', '2', '--config', `on-hook=${alone}`);
    await local.juju('add-unit', 'probe', '--to', '0');
    await local.wait();
    expect(local.history(0, 'probe/0')).toEqual(['install', 'leader-elected', 'config-changed', 'start']);
    expect(local.history(0, 'probe/2')).toContain('start');
  });

  test('a failure stops wait, shows in the log, and is cured by resolved', async () => {
    await local.juju('model-config', 'automatically-retry-hooks=false');
    await local.juju('deploy', local.probe, '--config', 'on-hook=echo quiet; printf loud >&2; false');
    expect(await local.attempt('wait')).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('probe/0: hook failed: "install"'),
    });
    const log = await local.juju('debug-log', '--replay', '-i', 'probe');
    expect(log).toMatch(/^unit-probe-0: \d\d:\d\d:\d\d WARNING unit\.probe\/0\.install loud$/m);
    expect(log).not.toContain('quiet');

    await local.juju('model-config', 'logging-config=<root>=INFO;unit=DEBUG');
    await local.juju('config', 'probe', 'on-hook=echo quiet');
    await local.juju('resolved', 'probe/0');
    await local.wait();
    expect(await local.juju('debug-log', '--limit', '1', '--include-module', 'unit.probe/0.start')).toMatch(
      /DEBUG .* quiet\n$/,
    );
    expect(await local.juju('debug-log', '-x', 'probe/0')).toBe('');
  });

  test('a killed hook runs again, and update-status comes by itself', async () => {
    await local.juju('model-config', 'update-status-hook-interval=1s', 'juju-https-proxy=http://proxy.invalid');
    const script =
      '[ -e once ] || { touch once; kill -9 $$; }; status-set maintenance; [ $hook != update-status ] || status-set active $JUJU_CHARM_HTTPS_PROXY';
    await deploy('--config', `on-hook=${script}`);
    expect(local.history(0, 'probe/0').slice(0, 2)).toEqual(['install', 'install']);
    expect(await local.juju('status')).toContain('http://proxy.invalid');
  });

  test('without dispatch, a missing hook passes and a missing action fails', async () => {
    const files = probeCharm({ 'hooks/start': '#!/bin/sh\nstatus-set active' });
    delete files.dispatch;
    await local.juju('deploy', local.write('old.charm', zip(files)));
    await local.wait();
    expect((await local.attempt('run', 'probe/0', 'do', 'script=x')).stdout).toContain(
      'action not implemented on unit "probe/0"',
    );
  });

  test('a refresh runs the new code over the old state', async () => {
    await deploy();
    const { stderr } = await local.attempt(
      'refresh',
      'probe',
      '--path',
      local.write('next.charm', zip(probeCharm({ extra: 'new' }))),
    );
    expect(stderr).toBe(
      'Added local charm "probe", revision 1, to the model\nno change to endpoints in space "alpha": in, out\n',
    );
    await local.wait();
    expect(local.history(0, 'probe/0').slice(3)).toEqual(['start', 'upgrade-charm', 'config-changed']);
    expect(readFileSync(join(local.charmDirectory(0, 'probe/0'), 'extra'), 'utf8')).toBe('new');
  });

  test('juju-reboot --now kills the hook, which runs again after the boot', async () => {
    await deploy('--config', 'on-hook=[ -e once ] || { touch once; juju-reboot --now; sleep 100; }');
    expect(local.history(0, 'probe/0').slice(0, 2)).toEqual(['install', 'install']);
  });

  test('a forced removal kills a hook that hangs, and clears the unit from a shared machine', async () => {
    await deploy('stays');
    await local.juju('deploy', local.probe, '--to', '0', '--config', 'on-hook=touch ../../hanging; sleep 100');
    await local.juju('exec', '--machine', '0', awaitFile('/var/lib/juju/agents/hanging'));
    await local.juju('remove-unit', 'probe/0', '--force', '--no-prompt');
    await local.wait();
    expect(existsSync(local.charmDirectory(0, 'probe/0'))).toBe(false);
    expect(await local.juju('exec', '-u', 'stays/0', '--parallel=false', 'echo free')).toBe('free\n');
  });
});

test("juju-exec gives the command's result, and fails when the commit does", async () => {
  await deploy();
  const jujuExec = (...args: string[]) =>
    execa(local.machines[0]!.hostPath('/usr/bin/juju-exec'), args, { reject: false });
  expect(await jujuExec('probe/0', 'state-set k=v; echo out; echo err >&2; exit 3')).toMatchObject({
    exitCode: 3,
    stdout: 'out',
    stderr: 'err',
  });
  expect(await jujuExec('-u', 'unit-probe-0', 'state-get k')).toMatchObject({ exitCode: 0, stdout: 'v' });
  expect(await jujuExec('probe/0', `secret-set secret:${'a'.repeat(20)} key=v; true`)).toMatchObject({ exitCode: 1 });
  expect((await jujuExec('other/0', 'true')).stderr).toBe('ERROR unit "other/0" not found on this machine');
  expect((await local.attempt('exec', '-u', 'probe/0', 'juju-exec probe/0 true')).stdout).toContain(
    'from within a hook',
  );
});

describe('wait', () => {
  test('a held unit is settled, and any other waiting unit is named at the time-out', async () => {
    await deploy();
    await local.exec('probe/0', 'status-set waiting "held: the rollout is paused"');
    expect((await local.attempt('wait', '--timeout', '0')).exitCode).toBe(0);
    await local.exec('probe/0', 'status-set waiting "for a turn"');
    expect(await local.attempt('wait', '--timeout', '50ms')).toMatchObject({
      exitCode: 1,
      stderr: 'ERROR timed out after 0.05s waiting for:\n  probe/0: waiting: for a turn (idle)\n',
    });
  });

  test('a machine that does not boot fails it, with the reason', async () => {
    local.bootError = 'no room';
    await local.juju('deploy', local.probe);
    expect((await local.attempt('wait')).stderr).toContain('machine 0: no room');
    expect(await local.juju('status')).toMatch(/^0 +down .* no room$/m);
  });
});

test("a start of the machine's daemon makes Juju list the links that it found", async () => {
  await local.juju('deploy', local.probe);
  await local.wait();
  const device = (ifname, address, prefixlen, scope = 'global') => ({
    ifname,
    addr_info: [{ family: 'inet', local: address, prefixlen, scope }],
  });
  const links = [
    device('lo', '127.0.0.1', 8, 'host'),
    device('eth0', '192.168.0.4', 24),
    device('cni0', '10.1.4.1', 24),
  ];
  const start = `JUJU_AGENT_SOCKET_ADDRESS=agent.socket tools/machine-0/jujud-started '${JSON.stringify(links)}'`;
  await local.juju('exec', '--machine', '0', '--', `cd /var/lib/juju && ${start}`);
  await local.wait();
  expect(local.history(0, 'probe/0').at(-1)).toBe('config-changed');
  const network = JSON.parse(await local.exec('probe/0', 'network-get out --format=json'));
  expect(network['ingress-addresses']).toEqual(['10.1.4.1', '192.168.0.4']);
});
