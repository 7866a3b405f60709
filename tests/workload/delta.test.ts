import { expect, test } from '@jest/globals';
import { deltaOf } from '../../lib/workload/delta.js';
import { emptyJournal } from '../../lib/workload/journal-format.js';
import { Journal } from '../../lib/workload/journal.js';
import { resourcesOf } from '../../lib/workload/resources.js';

const file = (name, content = 'old', more = {}) => ({ path: `/${name}`, content, ...more });
const web = { name: 'web', files: ['/web'] };
const db = { name: 'db', files: ['/db'] };
const RUNNING = { files: [file('web'), file('db'), file('note')], services: [db, web] };
const resources = (plan) => resourcesOf(plan, () => '');

/** The journal of a unit that has started the plan's services. */
function journalOf(plan, healthy) {
  const journal = new Journal(emptyJournal());
  journal.written(resources(plan));
  for (const { name, inputs } of deltaOf(plan, resources(plan), journal).services) {
    journal.restarted(name, inputs, { since: 0, old: '', exits: 0 });
    if (healthy.includes(name)) journal.seen(name, 'healthy');
  }
  return journal;
}

const withFile = (changed) => ({ files: [...RUNNING.files.filter(({ path }) => path !== changed.path), changed] });

test.each([
  { name: 'the same plan', plan: {}, delta: {} },
  {
    name: 'a changed input',
    plan: withFile(file('web', 'new')),
    delta: { changes: ['/web'], restart: ['web'], needsTurn: true },
  },
  {
    name: 'a changed mode',
    plan: withFile(file('web', 'old', { mode: 0o600 })),
    delta: { changes: ['/web'], restart: ['web'], needsTurn: true },
  },
  {
    name: 'changed inputs of two services',
    plan: { files: [file('web', 'new'), file('db', 'new'), file('note')] },
    delta: { changes: ['/web', '/db'], restart: ['db', 'web'], needsTurn: true },
  },
  {
    name: 'a changed input of a service that was never healthy',
    healthy: ['db'],
    plan: withFile(file('web', 'new')),
    delta: { changes: ['/web'], free: ['/web'] },
  },
  {
    name: 'a new file that nothing reads',
    plan: withFile(file('extra')),
    delta: { changes: ['/extra'], free: ['/extra'] },
  },
  {
    name: 'a changed file that no service lists',
    plan: withFile(file('note', 'new')),
    delta: { changes: ['/note'], needsTurn: true },
  },
  {
    name: 'a changed immediate file',
    plan: withFile(file('note', 'new', { immediate: true })),
    delta: { changes: ['/note'], free: ['/note'] },
  },
  {
    name: 'one more input',
    plan: { services: [db, { ...web, files: ['/web', '/note'] }] },
    delta: { restart: ['web'], needsTurn: true },
  },
  { name: 'a new service', plan: { services: [db, web, { name: 'cache' }] }, delta: {} },
  {
    name: 'a new service that a restarting one comes after',
    plan: { ...withFile(file('web', 'new')), services: [db, { name: 'cache' }, { ...web, after: ['cache'] }] },
    delta: { changes: ['/web'], restart: ['cache', 'web'], needsTurn: true },
  },
  {
    name: 'a service and its file left out',
    plan: { files: [file('db'), file('note')], services: [db] },
    delta: { changes: ['/web'], retire: ['web'], needsTurn: true },
  },
  {
    name: 'the same left out of a plan that is waiting',
    plan: { files: [file('db')], services: [db], waiting: ['a key'] },
    delta: { omitted: ['web'] },
  },
  {
    name: 'an edit by hand',
    before: (journal) => journal.driftSeen(['file:/db']),
    plan: {},
    delta: { changes: ['/db'], restart: ['db'], needsTurn: true },
  },
  {
    name: 'an order to restart',
    before: (journal) => journal.restartsOrdered({}, ['web']),
    plan: {},
    delta: { restart: ['web'], needsTurn: true },
  },
  {
    name: 'a restart that was cut off',
    before: (journal) => journal.aboutToRestart('web', ['file:/web']),
    plan: {},
    delta: { restart: ['web'], needsTurn: true },
  },
])('the delta for $name', ({ plan: changed, delta: expected, healthy = ['db', 'web'], before }) => {
  const journal = journalOf(RUNNING, healthy);
  before?.(journal);
  const plan = { ...RUNNING, ...changed };
  const { changes, free, restart, retire, omitted, needsTurn } = deltaOf(plan, resources(plan), journal);
  const paths = (keys) => keys.map((key) => key.replace('file:', ''));
  expect({
    ...{ changes: paths(Object.keys(changes)), free: paths(free), restart: restart.map(({ name }) => name) },
    ...{ retire, omitted, needsTurn },
  }).toEqual({ changes: [], free: [], restart: [], retire: [], omitted: [], needsTurn: false, ...expected });
});
