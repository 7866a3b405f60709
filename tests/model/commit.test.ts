// What Juju's controller refuses when a hook commits, and what it keeps of a refused commit.
import { describe, expect, test } from '@jest/globals';
import { related } from './harness.js';

/** Runs tools that all exit with 0 in one hook, and gives the commit's error. */
function commit(h, unit, ...steps) {
  h.drain(unit);
  const hook = h.hook(unit);
  for (const step of steps) {
    if (typeof step === 'function') step();
    else hook.out(step);
  }
  const { error } = hook.end();
  if (error) h.model.resolve(unit, { retry: false });
  return error;
}

function withSecret(settings = {}) {
  const h = related(1, settings);
  return { h, uri: h.do('db/0', 'secret-add --label=login key=one') };
}

const ABSENT = 'secret:aaaaaaaaaaaaaaaaaaa0';

describe('a grant', () => {
  test('fails on a dying relation, of which goal-state says "joined"', () => {
    const { h, uri } = withSecret();
    h.model.removeRelation(1);
    const hook = h.begin('db/0');
    expect(hook.json('goal-state').relations.sql.web.status).toBe('joined');
    hook.out(`secret-grant ${uri} -r 1`);
    expect(hook.end().error).toBe(
      `granting secrets access: cannot change access to "${uri}" for "application-web": ` +
        'cannot grant access to secret in scope of "relation-web.db#db.sql" which is not alive',
    );
  });

  test('that is already held is not sent, so it passes on a dying relation', () => {
    const { h, uri } = withSecret();
    h.do('db/0', `secret-grant ${uri} -r 1`);
    expect(commit(h, 'db/0', () => h.model.removeRelation(1), `secret-grant ${uri} -r 1`)).toBeUndefined();
  });

  test.each([
    ['a dying unit', (model) => model.removeUnit('web/1'), 'cannot grant dying "unit-web-1" access to secret'],
    ['a removed unit', (model) => model.removeUnit('web/1', { force: true }), 'unit "web/1" not found'],
    ['a removed relation', (model) => model.removeRelation(1, { force: true }), 'invalid scope reference'],
  ])('fails for %s', (_, remove, reason) => {
    const { h, uri } = withSecret();
    expect(commit(h, 'db/0', `secret-grant ${uri} -r 1 --unit web/1`, () => remove(h.model))).toContain(reason);
  });

  test('replaces an earlier one of the same hook and relation', () => {
    const { h, uri } = withSecret();
    h.do('db/0', `secret-grant ${uri} -r 1 --unit web/0`, `secret-grant ${uri} -r 1 --unit web/1`);
    expect(h.model.secret(uri).grants).toEqual([{ to: 'web/1', relationId: 1 }]);
    expect(() => h.do('db/0', `secret-grant ${uri} -r 1`)).toThrow('unit level grants need to be revoked');
  });
});

test('a refused commit keeps the secrets that came before the refusal, and no bag or state', () => {
  const { h, uri } = withSecret();
  const error = commit(
    h,
    'db/0',
    'secret-add --label=other key=new',
    `secret-set ${uri} key=two`,
    'relation-set -r 1 told=yes',
    'state-set stored=yes',
    `secret-remove ${ABSENT}`,
  );
  expect(error).toBe(`removing secrets: secret "${ABSENT}" not found`);
  expect(h.model.secrets()).toMatchObject([{ label: 'login', revision: 2 }, { label: 'other' }]);
  expect(h.model.relation(1).ends[1].units['db/0'].told).toBeUndefined();
  expect(h.model.unit('db/0').state).toEqual({});
});

test.each([
  ['db/0', 'secret-add --label=login key=again', 'creating secrets: secret with label "login" already exists'],
  [
    'db/1',
    'secret-add --owner=unit --label=login key=mine',
    'creating secrets: secret with label "login" already exists',
  ],
  ['db/1', 'secret-set URI key=two', 'updating secrets: "db/1" is not leader of "db"'],
  ['db/1', 'secret-revoke URI -r 1', 'revoking secrets access: "db/1" is not leader of "db"'],
  ['db/1', 'secret-remove URI', 'removing secrets: "db/1" is not leader of "db"'],
  ['web/0', 'secret-set URI key=two', 'updating secrets: permission denied'],
  ['db/0', `secret-set ${ABSENT} key=two`, `updating secrets: secret "${ABSENT}" not found`],
  ['db/0', `secret-revoke ${ABSENT} -r 1`, `revoking secrets access: secret "${ABSENT}" not found`],
  ['db/0', 'secret-remove URI --revision=9', 'removing secrets: revison 9 for secret "URI" not found'],
])('%s: %s exits with 0 and fails the commit', (unit, line, error) => {
  const { h, uri } = withSecret();
  expect(commit(h, unit, line.replace('URI', uri))).toBe(error.replace('URI', uri));
});

test('a dying owner cannot make a secret', () => {
  const h = related();
  expect(commit(h, 'db/1', 'secret-add --owner=unit key=one', () => h.model.removeUnit('db/1'))).toBe(
    'creating secrets: cannot create secret for owner "unit-db-1" which is not alive',
  );
});

test('a write to a relation that has vanished fails before any secret is made', () => {
  const h = related();
  const vanish = () => h.model.removeRelation(1, { force: true });
  expect(commit(h, 'db/0', 'secret-add key=one', 'relation-set -r 1 told=yes', vanish)).toBe('permission denied');
  expect(h.model.secrets()).toEqual([]);
});

test('a port that another unit of the machine has opened meanwhile fails the commit', () => {
  const h = related();
  const [neighbour] = h.model.addUnits('db', 1, ['0']);
  h.settle();
  const open = () => {
    h.model.enqueueExec(neighbour, 'open-port 80', { parallel: true });
    const command = h.begin(neighbour);
    command.out('open-port 80');
    command.end();
  };
  expect(commit(h, 'web/0', 'open-port 80', open)).toContain(`conflicts with 80/tcp (unit "${neighbour}")`);
});

describe.each([
  ['3.6.9', { again: ['secret-remove'], error: expect.stringContaining('not found'), latest: 2 }],
  ['3.6.11', { again: [], error: undefined, latest: 3 }],
])('on Juju %s', (jujuVersion, expected) => {
  function rotated() {
    const { h, uri } = withSecret({ jujuVersion });
    h.do('db/0', `secret-set ${uri} key=two`);
    expect(h.drain('db/0')).toEqual(['secret-remove']);
    return { h, uri };
  }

  test('whether removing a secret brings secret-remove again, and removing it twice fails', () => {
    const { h, uri } = rotated();
    h.do('db/0', `secret-remove ${uri}`);
    expect(h.drain('db/0')).toEqual(expected.again);
    expect(commit(h, 'db/0', `secret-remove ${uri} --revision=1`)).toEqual(expected.error);
  });

  test('whether removing a revision cancels an update in the same hook', () => {
    const { h, uri } = rotated();
    h.do('db/0', `secret-set ${uri} key=three`, `secret-remove ${uri} --revision=1`);
    expect(h.model.secret(uri).revision).toBe(expected.latest);
  });

  test('a new leader hears of the old revisions that are left', () => {
    const { h } = rotated();
    h.model.setLeader('db/1');
    expect(h.drain('db/1')).toEqual(['leader-elected', 'secret-remove']);
  });
});

test('Juju 3.6.0 has small secrets and no relation-model-get', () => {
  const hook = related(1, { jujuVersion: '3.6.0' }).hook('db/0');
  expect(hook.call(`secret-add key=${'x'.repeat(8192)}`).exitCode).toBe(0);
  expect(hook.call(`secret-add key=${'x'.repeat(8193)}`).stderr).toContain('too large: 8193 bytes');
  expect(hook.call('relation-model-get -r 1').exitCode).toBe(127);
});
