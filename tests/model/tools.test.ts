import { describe, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { readsStdin } from '../../lib/model/index.js';
import { related } from './harness.js';

const cloud = { type: 'azure', name: 'azure', credential: { 'auth-type': 'password', attrs: { id: 'x' } } };
const own = (h, unit = 'web/0') => h.model.relation(1).ends[0].units[unit];

describe('output', () => {
  test.each([
    ['state-get --format=json', 'null\n'],
    ['state-get nothing --format json', '""\n'],
    ['secret-ids --format=json', 'null\n'],
    ['leader-get --format=json', '{}\n'],
    ['relation-get -r 1 nothing db/0 --format=json', 'null\n'],
    ['relation-get -r anything:1 --app - db/0 --format=json', '{}\n'],
    ['relation-list -r 1 --app --format=json', '"db"\n'],
    ['relation-list -r1', 'db/0\ndb/1\n'],
    ['relation-ids nothing --format=json', '[]\n'],
    ['is-leader', 'False\n'],
    ['config-get', 'title: home\n'],
    ['config-get port', ''],
    ['config-get --all --format=json', '{"debug":null,"login":null,"port":null,"ratio":null,"title":"home"}\n'],
    ['network-get db --ingress-address', '10.0.0.11\n'],
    ['unit-get private-address --format=json', '"10.0.0.11"\n'],
    ['status-get --include-data --format=json', '{"message":"","status":"unknown","status-data":{}}\n'],
    ['status-set --application=False active -- -x', ''],
  ])('%s', (line, stdout) => {
    expect(related().hook('web/1').call(line)).toEqual({ exitCode: 0, stdout, stderr: '' });
  });

  test.each([
    ['relation-get -r db:9 - db/0', 2, 'invalid value "db:9" for option -r: relation not found'],
    ['relation-list', 2, 'no relation id specified'],
    ['relation-get -r 1 - db', 2, 'expected unit name, got application name "db"'],
    ['relation-get -r 1 - db/9', 1, 'settings not found'],
    ['relation-get -r 1 --app - web', 1, 'permission denied'],
    ['relation-set -r 1 --app a=1', 1, 'cannot write relation settings'],
    ['relation-set -r 1 a=1 a=2', 2, 'key "a" specified more than once'],
    ['leader-set a=1', 1, 'not the leader'],
    ['status-set error', 2, 'invalid status "error", expected one of [maintenance blocked waiting active]'],
    ['status-set --application active', 1, 'this unit is not the leader'],
    ['is-leader x', 2, 'unrecognized args: ["x"]'],
    ['is-leader --x', 2, 'option provided but not defined: --x'],
    ['state-get a --strict', 1, '"a" not found'],
    ['action-get', 1, 'not running an action'],
    ['credential-get', 1, 'cannot access cloud credentials: permission denied'],
    ['network-get x', 1, 'no network config found for binding "x"'],
    ['secret-add --owner unit ab=1', 2, 'key "ab" not valid'],
    ['secret-add --owner unit my_key=1', 2, 'key "my_key" not valid'],
    ['secret-add key=1', 1, 'this unit is not the leader'],
    ['secret-get --label x', 1, 'consumer label "x" not found'],
    ['secret-get x', 2, 'secret URI "x" not valid'],
  ])('%s fails', (line, exitCode, message) => {
    const stderr = expect.stringContaining(message);
    expect(related().hook('web/1').call(line)).toEqual({ exitCode, stdout: '', stderr });
  });

  test('JSON has sorted keys and escapes markup', () => {
    const hook = related().hook('web/0');
    hook.out('state-set 2=<&> 10=b');
    expect(hook.out('state-get --format=json')).toBe('{"10":"b","2":"\\u003c\\u0026\\u003e"}\n');
  });

  test('a credential has other keys in YAML than in JSON', () => {
    const h = related(1, { cloud });
    h.model.trust('web');
    const hook = h.begin('web/0');
    expect(hook.json('credential-get')).toEqual(cloud);
    expect(parse(hook.out('credential-get'))).toMatchObject({
      identityendpoint: '',
      credential: { authtype: 'password', attributes: { id: 'x' } },
    });
  });

  test('charmhelpers finds --file in the help, and the old keys in network-get', () => {
    const hook = related().hook('web/0');
    expect(hook.out('relation-set --help')).toContain('--file');
    expect(parse(hook.out('network-get db --format yaml'))['bind-addresses'][0]).toMatchObject({
      interfacename: 'eth0',
      addresses: [{ address: '10.0.0.10', value: '10.0.0.10' }],
    });
    expect([readsStdin('relation-set', ['--file', '-']), readsStdin('relation-set', ['a=-'])]).toEqual([true, false]);
  });

  test('goal-state shows dying units and leaves out peers', () => {
    const h = related();
    const hook = h.hook('web/0');
    h.model.removeUnit('web/1');
    const { units, relations } = hook.json('goal-state');
    expect(units['web/1']).toEqual({ status: 'dying', since: '2030-01-01 00:00:00Z' });
    expect([Object.keys(relations), Object.keys(relations.db)]).toEqual([['db'], ['db', 'db/0', 'db/1']]);
  });

  test('the environment is built from nothing', () => {
    const h = related();
    h.model.enqueueAction('web/0', 'look');
    h.model.enqueueExec('web/1', 'true');
    const [action, exec] = [h.begin('web/0').env, h.begin('web/1').env];
    expect(action).toMatchObject({
      JUJU_HOOK_NAME: '',
      JUJU_DISPATCH_PATH: 'actions/look',
      JUJU_ACTION_TAG: 'action-2',
    });
    expect([exec.JUJU_DISPATCH_PATH, exec.HOME, exec.JUJU_PRINCIPAL_UNIT]).toEqual([undefined, undefined, '']);
  });
});

describe('--file', () => {
  test.each([
    ['{"k":" a\\n"}', ' a\n'],
    ['{"k": 1.10}', '1.10'],
    ['k: 010\r\n', '010'],
    ['\ufeffk: yes', 'yes'],
    ['k: |\n  a\n', 'a\n'],
    ['k: "null"', 'null'],
    ['k: ~', ''],
    ['{"k":null}', ''],
    ['{"k":"\\\\/ 😀 \\u0085"}', '\\/ 😀 \u0085'],
    ['{"k":"a\u0085b"}', 'a b'],
  ])('%j gives %j', (file, value) => {
    const hook = related().hook('web/0');
    hook.out('state-set --file -', file);
    expect(hook.json('state-get')).toEqual({ k: value });
  });

  test.each([
    ['k: [1]', 'cannot unmarshal !!seq into string'],
    ['{"k":{}}', 'cannot unmarshal !!map into string'],
    ['{"k":"\\ud83d\\ude00"}', 'found invalid Unicode character escape code'],
    ['k: "\\/"', 'found unknown escape character'],
    ['{"k":"\u007f"}', 'control characters are not allowed'],
    [`k: ${'x'.repeat(65_537)}`, 'max allowed value length (65536) exceeded'],
  ])('is refused (%#)', (file, message) => {
    const result = related().hook('web/0').call('state-set --file -', file);
    expect(result).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(message) });
  });

  test('arguments are trimmed and win over the file, and an empty value deletes', () => {
    const h = related();
    h.files['/tmp/f'] = 'pem: file\nprivate-address: null\n';
    h.do('web/0', ['relation-set', '-r', '1', '--file', '/tmp/f', 'pem= a\nb\n']);
    expect(own(h)).toEqual({ pem: 'a\nb', 'ingress-address': '10.0.0.10', 'egress-subnets': '10.0.0.10/32' });
  });
});

describe('commit', () => {
  const writeAll = (hook) => {
    for (const line of ['relation-set -r 1 a=1', 'state-set a=1', 'open-port 80', 'secret-add key=1']) hook.out(line);
    hook.out('status-set blocked why');
    hook.out('leader-set a=1');
  };
  const kept = (h) => [
    own(h).a,
    h.model.unit('web/0').state.a,
    ...h.model.unit('web/0').ports,
    h.model.secrets().length,
  ];

  test('a failed hook keeps its status and leader settings, and loses the rest', () => {
    const h = related();
    const hook = h.hook('web/0');
    writeAll(hook);
    expect([hook.json('relation-get -r 1 a web/0'), hook.json('opened-ports')]).toEqual(['1', ['80/tcp']]);
    hook.end(1);
    expect(kept(h)).toEqual([undefined, undefined, 0]);
    h.model.resolve('web/0', { retry: false });
    expect([h.model.unit('web/0').workload.message, h.do('web/1', 'leader-get a')]).toEqual(['why', '1']);
  });

  test('action-fail commits and fails the task; a non-zero exit discards, and puts no unit in error', () => {
    const h = related();
    const [crashed, failed] = [1, 0].map((exitCode) => {
      const task = h.model.enqueueAction('web/0', 'look');
      const action = h.begin('web/0');
      writeAll(action);
      action.out('action-set a.b=1 a.c=2');
      expect(action.call('action-set stdout=1').exitCode).toBe(2);
      action.out('action-fail sorry');
      action.end(exitCode);
      return [task.status, task.message, task.results, kept(h)];
    });
    const a = { b: '1', c: '2' };
    expect(crashed).toEqual(['failed', 'exit status 1', { a, 'return-code': 1 }, [undefined, undefined, 0]]);
    expect(failed).toEqual(['failed', 'sorry', { a, 'return-code': 0 }, ['1', '1', '80/tcp', 1]]);
  });

  test('exec commits whatever its exit code', () => {
    const h = related();
    h.model.enqueueExec('web/0', 'false');
    const exec = h.begin('web/0');
    writeAll(exec);
    exec.end(1);
    expect(kept(h)).toEqual(['1', '1', '80/tcp', 1]);
  });

  test('lost leadership fails the commit after exit 0', () => {
    const h = related();
    const hook = h.hook('web/0');
    hook.out('relation-set -r 1 --app a=1');
    hook.out('relation-set -r 1 a=1');
    h.model.setLeader('web/1');
    expect(hook.end()).toMatchObject({ result: 'failed', error: expect.stringContaining('is not leader') });
    expect(own(h).a).toBeUndefined();
  });

  test('unit state has a quota in all', () => {
    const hook = related().hook('web/0');
    for (let key = 0; key < 33; key++) hook.out(`state-set ${key}=${'x'.repeat(65_536)}`);
    expect(hook.end().error).toBe('max allowed size (2097152) exceeded');
  });

  test("a member's bag is stale until its own hook, and readable after it departs", () => {
    const h = related();
    const read = 'relation-get -r 1 a db/0';
    h.do('db/0', 'relation-set -r 1 a=1');
    expect(h.do('web/0', read)).toBe('1');
    h.do('db/0', 'relation-set -r 1 a=2');
    h.model.configure('web', { port: 1 });
    const seen = [];
    h.drain('web/0', ({ name, json }) => void seen.push([name, json(read)]));
    expect(seen).toEqual([
      ['config-changed', '1'],
      ['db-relation-changed db/0', '2'],
    ]);
    h.model.removeUnit('db/0', { force: true });
    expect([h.do('web/0', read), h.do('web/0', 'relation-list -r 1')]).toEqual(['2', 'db/1']);
  });

  test('ports conflict between the units of a machine', () => {
    const h = related();
    h.model.addUnits('db', 1, ['0']);
    h.do('web/0', 'open-port 80-90 --endpoints db,ring', 'open-port icmp', 'close-port 80-90 --endpoints ring');
    expect(h.do('web/0', 'opened-ports --endpoints')).toBe('icmp (*)\n80-90/tcp (db)');
    expect(() => h.do('db/2', 'open-port 85')).toThrow('port range conflicts with 80-90/tcp (unit "web/0")');
  });
});

describe('secrets', () => {
  test('a grant is silent, each unit is pinned, and the owner hears when nobody tracks a revision', () => {
    const h = related();
    const uri = h.do('db/0', 'secret-add --label login key=one');
    expect(() => h.do('web/1', `secret-get ${uri}`)).toThrow('permission denied');
    h.do('db/0', `secret-grant ${uri} -r 1 --unit web/0`);
    expect(h.settle()).toEqual({});
    expect(h.do('web/0', `secret-get ${uri} --label mine key`)).toBe('one');
    h.do('db/0', `secret-set ${uri} key=one`);
    expect(h.settle()).toEqual({});
    h.do('db/0', `secret-set ${uri} key=two`);
    const changed = h.begin('web/0');
    expect([changed.name, changed.env.JUJU_SECRET_LABEL]).toEqual(['secret-changed', 'mine']);
    const reads = ['--peek', '--format=yaml', '--refresh', '--format=yaml'];
    expect(reads.map((flag) => changed.json(`secret-get --label mine ${flag}`).key)).toEqual([
      'two',
      'one',
      'two',
      'two',
    ]);
    changed.end();
    expect(h.begin('db/0').env).toMatchObject({ JUJU_HOOK_NAME: 'secret-remove', JUJU_SECRET_REVISION: '1' });
    h.model.removeRelation(1, { force: true });
    expect(() => h.do('web/0', `secret-get ${uri}`)).toThrow('permission denied');
  });

  test('a hook reads its new secret at once, and its update only by --peek', () => {
    const h = related();
    h.files['/tmp/v'] = 'one\n';
    expect(h.do('db/0', 'secret-add --label l key#file=/tmp/v', 'secret-get --label l --format=json')).toBe(
      '{"key":"one\\n"}',
    );
    const { id } = h.model.secrets()[0];
    const hook = h.hook('db/0');
    hook.out(`secret-set ${id} --owner application key#base64=dHdv`);
    expect([hook.json(`secret-get ${id} key`), hook.json(`secret-get ${id} key --peek`)]).toEqual(['one\n', 'two']);
    expect(hook.json('secret-info-get --label l')).toEqual({
      [id]: { revision: 1, label: 'l', owner: 'application', rotation: 'never' },
    });
    expect(h.do('db/1', 'secret-get --label l')).toContain('one');
    expect(() => h.do('db/1', `secret-info-get ${id}`)).toThrow('not found');
  });

  test("setting another's secret exits 0 and fails the commit", () => {
    const h = related();
    const uri = h.model.addSecret('login', { key: 'one' });
    const hook = h.hook('web/0');
    hook.out(`secret-set ${uri} key=two`);
    expect(hook.end().result).toBe('failed');
  });

  test('a user secret needs a grant, and an update reaches only those who have read it', () => {
    const h = related();
    const uri = h.model.addSecret('login', { key: 'one' });
    h.model.grantSecret('login', ['web']);
    h.do('web/0', `secret-get ${uri}`);
    h.model.updateSecret('login', { content: { key: 'two' } });
    expect(h.settle()).toEqual({ 'web/0': ['secret-changed'] });
    h.model.removeSecret(uri);
    expect(h.settle()).toEqual({});
    expect(() => h.do('web/0', `secret-get ${uri}`)).toThrow(`secret "${uri}" not found`);
  });

  function timedHooks(added, count, body?) {
    const h = related(1, { updateStatusMs: 0 });
    const uri = h.do('db/1', `secret-add --owner unit ${added} key=0`);
    return Array.from({ length: count }, () => {
      h.clock.time = h.model.tick();
      h.model.tick();
      const hooks = h.drain('db/1', (hook) => body?.(hook, uri, h.clock.time));
      return `${new Date(h.clock.time).toISOString().slice(5, 16)} ${hooks[0]}`;
    });
  }

  test('rotation follows the calendar once the owner has made a revision', () => {
    const rotate = (hook, uri, time) => hook.name === 'secret-rotate' && hook.out(`secret-set ${uri} key=${time}`);
    expect(timedHooks('--rotate monthly', 2, rotate)).toEqual([
      '02-01T00:00 secret-rotate',
      '03-01T00:00 secret-rotate',
    ]);
  });

  test.each([
    ['--rotate hourly', 'secret-rotate'],
    ['--expire 1h', 'secret-expired'],
  ])('with %s, %s is repeated every five minutes while the owner does nothing', (added, hook) => {
    expect(timedHooks(added, 3)).toEqual(['00', '05', '10'].map((minute) => `01-01T01:${minute} ${hook}`));
  });
});
