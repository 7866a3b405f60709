import { expect, test } from '@jest/globals';
import { charm, harness } from './harness.js';

const storage = {
  data: { type: 'filesystem', location: '/srv/data', 'minimum-size': '2G' },
  logs: { type: 'filesystem', location: '/srv/logs', multiple: { range: '0-2' } },
  raw: { type: 'block', multiple: { range: '0+' } },
};
const resources = { app: { type: 'file', filename: 'app.tgz' } };
const disks = (more = {}) => charm('disks', { storage, resources, peers: { ring: 'ring' }, ...more });

function deployed(options = {}) {
  const h = harness();
  h.model.deploy(disks(), options);
  return { h, ran: h.settle() };
}

test('storage is attached before install, and detached before the relations end', () => {
  const { h, ran } = deployed({ units: 2 });
  expect(ran['disks/0'].slice(0, 2)).toEqual(['data-storage-attached', 'install']);
  h.model.removeUnit('disks/0');
  expect(h.drain('disks/0')).toEqual(['data-storage-detaching', 'ring-relation-departed disks/1', 'stop', 'remove']);
});

test('a unit that is removed before install detaches what it was told of, and no more', () => {
  const h = harness();
  h.model.deploy(disks(), { storage: { logs: '2' } });
  h.startMachines();
  const first = h.begin('disks/0');
  first.end();
  h.model.removeUnit('disks/0');
  expect(h.drain('disks/0')).toEqual([first.name.replace('attached', 'detaching')]);
  expect(h.model.units()).toEqual([]);
});

test('the tools and the environment show storage until its detaching hook has ended', () => {
  const { h } = deployed({ storage: { logs: 'rootfs,1G' } });
  h.model.detachStorage('logs/1');
  const hook = h.begin('disks/0');
  expect(hook.env).toMatchObject({
    JUJU_HOOK_NAME: 'logs-storage-detaching',
    JUJU_STORAGE_ID: 'logs/1',
    JUJU_STORAGE_KIND: 'filesystem',
    JUJU_STORAGE_LOCATION: '/srv/logs/logs/1',
  });
  expect(hook.json('storage-list')).toEqual(['data/0', 'logs/1']);
  expect(hook.out('storage-get location')).toBe('/srv/logs/logs/1\n');
  expect(hook.json('storage-get -s data/0')).toEqual({ kind: 'filesystem', location: '/srv/data' });
  expect(hook.call('storage-get size').stderr).toBe('ERROR invalid storage attribute "size"\n');
  hook.end();
  expect(h.do('disks/0', 'storage-list logs')).toBe('');
});

test('storage-add takes effect with the commit, which fails past the limit', () => {
  const { h } = deployed();
  expect(h.do('disks/0', 'storage-add raw=2', 'storage-list raw')).toBe('');
  expect(h.drain('disks/0')).toEqual(['raw-storage-attached', 'raw-storage-attached']);
  expect(() => h.do('disks/0', 'storage-add logs=3')).toThrow('brings the total to 3, exceeding the maximum of 2');
});

test('storage that is detached during its attached hook still gets its detaching hook', () => {
  const { h } = deployed();
  const [id] = h.model.addStorage('disks/0', 'logs');
  const hook = h.begin('disks/0');
  h.model.detachStorage(id);
  hook.end();
  expect(h.drain('disks/0')).toEqual(['logs-storage-detaching']);
});

test.each([
  [(model) => model.detachStorage('data/0'), 'cannot detach, storage is singular'],
  [(model) => model.addStorage('disks/0', 'data'), 'cannot attach, storage is singular'],
  [(model) => model.addStorage('disks/0', 'nope'), 'charm storage "nope" not found'],
  [(model) => model.addStorage('disks/0', 'logs', '0'), 'count must be greater than zero'],
  [(model) => model.deploy(disks(), { name: 'b', storage: { data: '1G' } }), 'minimum storage size is'],
  [(model) => model.deploy(disks(), { name: 'b', storage: { logs: '3' } }), 'at most 2 instances supported'],
  [(model) => model.deploy(disks(), { name: 'b', resources: { ap: '' } }), 'unrecognized resource "ap"'],
  [(model) => model.addUnits('disks', 1, ['0']), 'contains mount point "/srv/data"'],
  [(model) => model.deploy(disks(), { name: 'b', to: ['0'] }), 'contains mount point "/srv/data"'],
  [(model) => model.refresh('disks', disks({ storage: {} })), 'required storage "data" removed'],
  [(model) => model.refresh('disks', disks({ storage: { data: { type: 'filesystem' } } })), 'location changed'],
])('refuses what Juju refuses (%#)', (command, reason) => {
  const { h } = deployed();
  expect(() => command(h.model)).toThrow(reason);
  expect(h.settle()).toEqual({});
});

test('a refresh that adds required storage attaches it before upgrade-charm', () => {
  const { h } = deployed();
  h.model.refresh('disks', disks({ storage: { ...storage, more: { type: 'filesystem' } } }));
  expect(h.drain('disks/0').slice(0, 2)).toEqual(['more-storage-attached', 'upgrade-charm']);
  expect(h.do('disks/0', 'storage-get -s more/1 location')).toBe('/var/lib/juju/storage/more/1');
});

test('attach-resource brings upgrade-charm to the units that are installed', () => {
  const { h } = deployed();
  expect(() => h.do('disks/0', 'resource-get app')).toThrow('could not download resource');
  const { h: other } = deployed();
  other.model.attachResource('disks', 'app', 'one');
  other.model.addUnits('disks');
  const ran = other.settle();
  expect(ran['disks/0'].slice(0, 2)).toEqual(['upgrade-charm', 'config-changed']);
  expect(ran['disks/1']).not.toContain('upgrade-charm');
  expect(other.hook('disks/0').out('resource-get app')).toBe('/var/lib/juju/agents/unit-disks-0/resources/app.tgz');
});
