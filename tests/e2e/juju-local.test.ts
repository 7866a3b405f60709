import { expect } from '@jest/globals';
import { execa } from 'execa';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { probeCharm, zip } from '../local/support/charms.js';
import { eventually, JUJU_LOCAL, useController } from './support/controller.js';

const local = useController();

const history = async (unit: string) => (await local.exec(unit, 'cat history')).split('\n');

function write(name: string, content: string | Uint8Array) {
  writeFileSync(join(local.directory, name), content);
  return join(local.directory, name);
}

local.test('a bundle comes up on machines of its own, and a second deployment changes nothing', async () => {
  write('probe.charm', zip(probeCharm()));
  const bundle = write(
    'bundle.yaml',
    `applications:
  server:
    charm: ./probe.charm
    num_units: 1
    trust: true
    options: {on-hook: 'for id in $(relation-ids out); do relation-set -r $id subnet="$(config-get subnet)"; done'}
  client:
    charm: ./probe.charm
    num_units: 2
    options: {on-hook: '[ $hook != in-relation-changed ] || relation-get subnet > /etc/subnet'}
relations: [[server:out, client:in]]`,
  );
  await local.juju('deploy', bundle, '--trust');
  await local.wait('3m');

  expect(await history('server/0')).toEqual(expect.arrayContaining(['install', 'leader-elected', 'start']));
  for (const machine of Object.entries((await local.status()).machines)) {
    const [id, { hostname, 'dns-name': address }] = machine;
    expect(await local.execOnMachine(id, 'hostname; cat /proc/1/comm; ip -br -4 address')).toMatch(
      new RegExp(`^${hostname}\nsystemd\n[^]* ${address}/`),
    );
  }
  expect((await local.attempt('deploy', bundle, '--trust')).stderr).toBe('No changes to apply.\n');
  expect(statSync(local.home).mode & 0o777).toBe(0o700);
});

local.test('a changed option reaches the related units', async () => {
  await local.juju('config', 'server', 'subnet=second');
  await local.wait('1m');
  expect(await local.juju('exec', '-a', 'client', 'cat /etc/subnet')).toBe(
    'client/0:\nsecond\n\nclient/1:\nsecond\n\n',
  );
});

local.test("a hook has Juju's environment and paths, and nothing of the machine's", async () => {
  const { results } = await local.run('client/0', 'do', 'script=tr "\\0" "\\n" < /proc/$$/environ; pwd');
  const lines = String(results.stdout).trim().split('\n');
  expect(lines.pop()).toBe('/var/lib/juju/agents/unit-client-0/charm');
  expect(lines).toEqual(expect.arrayContaining(['JUJU_HOOK_NAME=', 'JUJU_DISPATCH_PATH=actions/do', 'LANG=C.UTF-8']));
  const others = lines.map((line) => line.replace(/=.*/, '')).filter((name) => !name.startsWith('JUJU_'));
  expect(others.sort().join(' ')).toBe(
    'APT_LISTCHANGES_FRONTEND CHARM_DIR CLOUD_API_VERSION DEBIAN_FRONTEND LANG PATH TERM',
  );
  expect(await local.exec('client/0', '. /etc/os-release; echo $NAME $VERSION_ID')).toBe('Ubuntu 24.04');
  expect(await local.exec('client/0', '/var/lib/juju/tools/machine-*/jujud version')).toMatch(/^3\.6\.\d+-ubuntu-/);
});

local.test('ssh runs a command or a shell on the machine, with its input and its exit code', async () => {
  const hostname = await local.exec('client/0', 'hostname');
  expect(await local.attempt('ssh', 'client/0', 'hostname', '-s', ';', 'systemctl is-active -q nothing')).toEqual({
    exitCode: 3,
    stdout: `${hostname}\n`,
    stderr: '',
  });
  // `script` lends it a terminal.
  const typed = 'test -t 0 && echo "on $(hostname) with $(cat /proc/1/comm)"\nsleep 9 &\nkill %1; exit 7\n';
  const command = `'${process.execPath}' '${JUJU_LOCAL}' ssh client/0`;
  const shell = await execa('script', ['-qec', command, '/dev/null'], {
    env: local.environment,
    input: typed,
    reject: false,
  });
  expect(shell).toMatchObject({ exitCode: 7, stdout: expect.stringContaining(`on ${hostname} with systemd`) });
  expect(shell.stdout).not.toContain('no job control');
});

local.test('hook tools read files that only the machine has', async () => {
  const script = 'echo "key: from /run" > /run/bag; ln -s /run/bag /etc/bag; state-set --file /etc/bag; state-get key';
  expect(await local.exec('client/0', script)).toBe('from /run');
});

local.test('a systemd timer wakes the charm through juju-exec', async () => {
  const wake = "/usr/bin/juju-exec client/1 'JUJU_DISPATCH_PATH=hooks/woken ./dispatch'";
  await local.exec('client/1', `systemd-run --on-active=1 --timer-property=AccuracySec=100ms ${wake}`);
  await eventually('the timer', async () => (await history('client/1')).includes('woken'), 30_000);
});

local.test('the trusted charm logs in to the Azure stand-in, also with a new password', async () => {
  const login = `node --use-openssl-ca --input-type=module - "$(credential-get --format json)" <<'END'
    const { endpoint, credential: { attrs } } = JSON.parse(process.argv[2]);
    const form = { grant_type: 'client_credentials', client_id: attrs['application-id'], client_secret: attrs['application-password'], resource: endpoint };
    const { status } = await fetch(endpoint + '/TENANT/oauth2/token', { method: 'POST', body: new URLSearchParams(form) });
    console.log(status, attrs['application-password']);
END`;
  const { tenantId, machines } = await local.json<{ tenantId: string; machines: unknown[] }>('azure', 'show');
  expect(machines).toHaveLength(3);
  await local.juju('azure', 'set-password', 'rotated');
  const script = `export SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt; ${login.replace('TENANT', tenantId)}`;
  expect(await local.exec('server/0', script)).toBe('200 rotated');
});

local.test('a reboot keeps the files and runs start again', async () => {
  const bootId = 'cat /proc/sys/kernel/random/boot_id';
  const boots = [await local.exec('client/0', bootId)];
  await local.juju('reboot', 'client/0');
  boots.push(await local.exec('client/0', bootId));
  await local.exec('client/0', 'juju-reboot');
  await local.wait('1m');
  boots.push(await local.exec('client/0', bootId));

  expect(new Set(boots).size).toBe(3);
  expect((await history('client/0')).filter((hook) => hook === 'start')).toHaveLength(3);
  expect(await local.exec('client/0', 'cat /etc/subnet')).toBe('second');
});

local.test('a removed unit takes its machine and its VM along', async () => {
  await local.juju('remove-unit', 'client/1', '--no-prompt');
  await local.wait('1m');
  expect(Object.keys((await local.status()).machines)).toHaveLength(2);
  expect((await local.json<{ machines: unknown[] }>('azure', 'show')).machines).toHaveLength(2);
});

local.test('after the daemon crashes, the log is still there and destroy-controller leaves nothing', async () => {
  const read = (pid: string, file: string) => {
    try {
      return readFileSync(`/proc/${pid}/${file}`, 'utf8');
    } catch {
      return '';
    }
  };
  const pids = () => readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  const own = () => pids().filter((pid) => read(pid, 'environ').includes(`JUJU_LOCAL_HOME=${local.home}\0`));
  const daemon = own().find((pid) => /^[^\0]*node\0[^\0]*daemon\/main\.js\0$/.test(read(pid, 'cmdline')));
  const record = JSON.parse(readFileSync(join(local.home, 'controller/machines/isolation.json'), 'utf8'));
  const cgroups: string[] = record.cgroups.map(({ path }: { path: string }) => path);
  expect(cgroups.filter(existsSync)).not.toEqual([]);
  await local.exec('server/0', 'juju-log last words');
  process.kill(Number(daemon), 'SIGKILL');

  await eventually('the daemon to be gone', async () => /is not running/.test((await local.attempt('status')).stderr));
  expect(await local.juju('debug-log')).toContain('last words');
  await local.juju('destroy-controller');
  expect(existsSync(local.home)).toBe(false);
  expect(cgroups.filter(existsSync)).toEqual([]);
  expect(own().filter((pid) => read(pid, 'cmdline').includes('daemon/main.js'))).toEqual([]);
  expect((await execa('findmnt')).stdout).not.toContain(local.home);
});
