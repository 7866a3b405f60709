import { expect, test } from '@jest/globals';
import { readFileSync } from 'node:fs';
import { createProgram } from '../../lib/local/cli/program.js';
import type { Session } from '../../lib/local/cli/session.js';
import { probeCharm, zip } from './support/charms.js';
import { useDaemon } from './support/daemon.js';

const local = useDaemon();

async function deploy(...args: string[]) {
  await local.juju('deploy', local.probe, ...args);
  await local.wait();
}

test('mistakes get a message and the exit code that Juju gives', async () => {
  await deploy();
  await local.juju('deploy', local.probe, 'old', '--base', 'ubuntu@22.04', '--force');
  const cases: [string, number, string][] = [
    ['status --nope=1', 2, 'option provided but not defined: --nope'],
    ['stats', 2, 'Did you mean status?'],
    ['status -m other', 1, 'the models are: default'],
    ['wait --timeout 10', 2, 'invalid value "10" for option --timeout: give a duration with its unit'],
    ['deploy ./missing.charm', 1, 'no charm was found at "./missing.charm"'],
    ['deploy easyrsa', 1, 'no charm store'],
    [`deploy ${local.probe}`, 1, 'application already exists'],
    [`deploy ${local.probe} b -n 0`, 2, 'from 1 to 250'],
    [`deploy ${local.probe} b --base ubuntu@22.04`, 1, 'which has: ubuntu@24.04'],
    [`deploy ${local.probe} b --storage a=1G`, 1, 'has no store called "a"'],
    [`deploy ${local.probe} b --storage a`, 2, 'expected NAME=DIRECTIVE'],
    [`deploy ${local.probe} b --resource a=./missing`, 1, '"./missing" is not a file'],
    [`attach-resource probe a=${local.probe}`, 1, 'unrecognized resource "a"'],
    ['detach-storage data/7', 1, 'failed to detach data/7: storage data/7 not found'],
    [`deploy ${local.probe} b --bind a`, 1, 'does not simulate --bind'],
    ['deploy ./b.yaml --config a=b', 1, 'not supported when deploying a bundle: --config'],
    ['config nobody', 1, 'application "nobody" not found'],
    ['config probe nope', 1, 'key "nope" not found in "probe" application config or charm settings.'],
    ['config probe subnet=b port=x', 1, 'option "port" expected int, got "x"'],
    ['config probe subnet=b --reset subnet', 2, 'cannot set and reset key "subnet" simultaneously'],
    ['config probe subnet port', 2, 'cannot specify multiple keys to get'],
    [`config probe --file ${local.write('flat.yaml', 'subnet: b')}`, 1, 'no settings found for "probe"'],
    ['model-config update-status-hook-interval=5', 1, 'a duration from 1s to 60m'],
    ['model-config logging-config=unit=LOUD', 1, 'with the levels TRACE'],
    ['refresh probe', 1, 'requires either --path or --switch'],
    [`refresh old --path ${local.probe}`, 1, 'cannot upgrade from base "ubuntu@22.04"'],
    ['resolved probe/0', 1, 'is not in an error state'],
    ['remove-unit probe/0', 1, 'unit removal: aborted'],
    ['remove-unit probe/0 probe/9 --no-prompt', 1, 'probe/9'],
    ['run probe do', 2, 'such as probe/0 or probe/leader'],
    ['run probe/0 nope', 0, 'failed to schedule any tasks'],
    ['exec true', 2, 'You must specify a target'],
    ['exec -u probe/0 --wait 50ms sleep 0.3', 1, 'timed out waiting for results from: unit probe/0'],
    ['exec --machine 0 --wait 50ms sleep 100', 1, 'timed out waiting for results from: machine 0'],
    ['add-secret s ab=1', 2, 'key "ab" not valid'],
    ['azure create-subnet a/b --prefix 10.0.0.0/24', 1, 'RG/VNET/SUBNET'],
  ];
  for (const [line, exitCode, message] of cases) {
    expect({ line, ...(await local.attempt(...line.split(' '))) }).toEqual({
      line,
      exitCode,
      // Juju prints an empty document where one was due, unless the command line itself is wrong.
      stdout: line.startsWith('config ') && exitCode === 1 ? '{}\n' : '',
      stderr: expect.stringContaining(message),
    });
  }
  await local.wait();
  expect(local.history(0, 'probe/0').at(-1)).toBe('start');
});

test('config sets, resets and shows options, and takes its own output back', async () => {
  const file = local.write('config.yaml', 'probe: {subnet: file, port: 80}');
  await deploy('--config', file, '--config', 'subnet=yes', '--trust=true', '-m', 'juju-local:admin/default');
  expect(await local.json('config', 'probe')).toMatchObject({
    'application-config': { trust: { value: true } },
    settings: {
      subnet: { value: 'yes', default: 'first', source: 'user' },
      port: { value: 80 },
      debug: { source: 'default' },
    },
  });
  const saved = local.write('saved.yaml', await local.juju('config', 'probe'));
  await local.juju('config', 'probe', '--reset', 'subnet,port');
  expect([await local.juju('config', 'probe', 'subnet'), await local.juju('config', 'probe', 'port')]).toEqual([
    'first\n',
    '\n',
  ]);
  await local.juju('config', 'probe', '--file', saved);
  expect(await local.exec('probe/0', 'config-get subnet; config-get port')).toBe('yes\n80\n');
});

test('a bundle needs trust, and is applied whole or not at all', async () => {
  const bundle = local.write('bundle.yaml', 'applications: {a: {charm: ./probe.charm, num_units: 1, trust: true}}');
  const overlay = local.write('overlay.yaml', 'applications: {b: {charm: ./probe.charm, options: {subnet: 2024}}}');
  expect((await local.attempt('deploy', bundle)).stderr).toContain('cannot be deployed without trusting');
  expect((await local.attempt('deploy', bundle, '--trust', '--overlay', overlay)).stderr).toMatch(
    /application "b".*"subnet" expected string/,
  );
  const changes = '- deploy application a using probe\n- add unit a/0 to new machine 0\n';
  expect(await local.juju('deploy', bundle, '--trust', '--dry-run')).toBe(`Changes to deploy bundle:\n${changes}`);
  expect((await local.attempt('status')).stderr).toContain('Model "default" is empty.');
  expect(await local.juju('deploy', bundle, '--trust')).toBe(`Executing changes:\n${changes}`);
});

test('status and show-unit show units, subordinates and relations', async () => {
  const metadata =
    'name: sub\nsummary: s\ndescription: d\nsubordinate: true\nrequires: {in: {interface: probe, scope: container}}';
  await local.juju('deploy', local.write('sub.charm', zip(probeCharm({ 'metadata.yaml': metadata }))));
  await local.juju('deploy', local.probe, '--config', 'on-hook=open-port 80; application-version-set 1.2');
  await local.juju('relate', 'probe', 'sub');
  await local.wait();

  expect(
    (await local.juju('status', '--relations'))
      .replace(/juju-\w{6}-0/, 'juju-abcdef-0')
      .split('\n')
      .slice(3),
  ).toEqual([
    'App    Version  Status  Scale  Charm  Channel  Rev  Exposed  Message',
    'probe  1.2      active  1      probe           0    no       ready',
    'sub             active  1      sub             0    no       ready',
    '',
    'Unit      Workload  Agent  Machine  Public address  Ports   Message',
    'probe/0*  active    idle   0        192.168.0.4     80/tcp  ready',
    '  sub/0*  active    idle            192.168.0.4             ready',
    '',
    'Machine  State    Address      Inst id        Base          AZ  Message',
    '0        started  192.168.0.4  juju-abcdef-0  ubuntu@24.04',
    '',
    'Integration provider  Requirer  Interface  Type         Message',
    'probe:out             sub:in    probe      subordinate',
    '',
  ]);
  const { applications } = await local.json('status');
  expect(applications.sub).toMatchObject({
    'subordinate-to': ['probe'],
    relations: { in: [{ 'related-application': 'probe' }] },
  });
  expect(applications.sub).not.toHaveProperty('units');
  expect(applications.probe['application-status'].since).toMatch(/^\d\d \w{3} \d{4} \d\d:\d\d:\d\d(Z|[+-]\d\d:\d\d)$/);
  expect((await local.json('status', 'other*')).applications).toEqual({});

  await local.exec('sub/0', 'relation-set -r 0 --app side=sub; relation-set -r 0 key=value');
  expect((await local.json('show-unit', 'probe/0'))['probe/0']['relation-info']).toMatchObject([
    {
      endpoint: 'out',
      'application-data': { side: 'sub' },
      'related-units': { 'sub/0': { 'in-scope': true, data: { key: 'value' } } },
    },
  ]);

  await local.juju('remove-relation', 'sub', 'probe');
  local.answer = 'y';
  await local.juju('remove-application', 'probe');
  await local.wait();
  expect(await local.json('status')).toEqual(
    expect.objectContaining({ machines: {}, applications: { sub: expect.anything() } }),
  );
});

test('run and exec report as Juju does', async () => {
  await deploy();
  const script = 'script=action-log half; action-set a.b="$(action-get extra --format json)"; echo out';
  const { stdout, stderr } = await local.attempt('run', 'probe/leader', 'do', script, 'extra.n=1', 'extra.s="1"');
  expect(stdout).toBe(`a:\n  b: '{"n":1,"s":"1"}'\nout\n`);
  expect(stderr).toMatch(
    /^Running operation 1 with 1 task\n {2}- task \d+ on unit-probe-0\n\nWaiting for task \d+...\n[\d:]+ half\n$/,
  );

  expect((await local.json('run', 'probe/0', 'do', 'script=action-fail no'))['probe/0']).toMatchObject({
    status: 'failed',
    message: 'no',
  });
  const crashed = await local.attempt('run', 'probe/0', 'do', 'script=exit 4', '--format=json');
  expect(crashed).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('task failed') });
  expect(JSON.parse(crashed.stdout)['probe/0'].results).toEqual({ 'return-code': 4 });

  expect(await local.juju('exec', '-a', 'probe', '--', 'echo', '$a  b', '|', 'cat')).toBe('$a  b\n');
  expect((await local.json('exec', '--all', 'echo "[$JUJU_UNIT_NAME]"'))['0'].results).toEqual({
    'return-code': 0,
    stdout: '[]\n',
  });
});

test('a user secret reaches a charm only while it is granted', async () => {
  await deploy();
  const uri = (
    await local.juju('add-secret', 'login', '--file', local.write('secret.yaml', '\uFEFFtoken: one\r\n'))
  ).trim();
  const read = async () => (await local.attempt('exec', '-u', 'probe/0', `secret-get ${uri} token --refresh`)).stdout;
  expect(await read()).toContain('ERROR');
  await local.juju('grant-secret', 'login', 'probe');
  await local.juju('update-secret', 'login', 'token=two');
  expect(await read()).toBe('two\n');
  expect(await local.json('show-secret', uri, '--reveal')).toMatchObject({
    [uri.slice(7)]: {
      name: 'login',
      revision: 2,
      content: { Data: { token: 'two' } },
      access: [{ target: 'application-probe' }],
    },
  });
  expect((await local.juju('show-secret', uri)) + (await local.juju('secrets', '--format=yaml'))).not.toContain('two');
  await local.juju('revoke-secret', 'login', 'probe');
  expect(await read()).toContain('ERROR');
  await local.juju('remove-secret', 'login');
  expect(await local.json('secrets')).toEqual({});
});

test('a new Azure password reaches the credential without a hook', async () => {
  await deploy('--trust');
  await local.juju('azure', 'set-password', 'rotated');
  expect(await local.exec('probe/0', 'credential-get')).toContain('application-password: rotated');
  expect(local.history(0, 'probe/0').at(-1)).toBe('start');

  await local.juju('azure', 'create-subnet', 'net/vnet/new', '--prefix', '10.20.0.0/24');
  await local.juju('azure', 'delete-subnet', 'juju-local/juju-internal-network/juju-internal-subnet');
  expect((await local.json('azure', 'show')).subnets).toMatchObject([{ path: 'net/vnet/new' }]);
});

test('the manual names every command', () => {
  const manual = readFileSync(new URL('../../docs/reference/juju-local.md', import.meta.url), 'utf8');
  const names = createProgram({} as Session).commands.flatMap((command) =>
    command.commands.length > 0 ? command.commands.map((child) => `${command.name()} ${child.name()}`) : command.name(),
  );
  expect(names.filter((name) => !new RegExp(`\`${name}[ \`]`).test(manual))).toEqual([]);
});
