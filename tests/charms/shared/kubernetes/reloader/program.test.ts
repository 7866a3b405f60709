import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from '@jest/globals';
import { BASELINE } from '../../../../../charms/shared/kubernetes/reloader/baseline.js';
import { reloaderConfig } from '../../../../../charms/shared/kubernetes/reloader/config.js';
import { createBench, until } from '../programs/support.js';
import { AUTO, deployment, envFrom } from './objects.js';
import { FakeServer } from './server.js';

let bench, server, url;

const setConfig = (name, value) => server.put('configmaps', { metadata: { name, namespace: 'shop' }, data: { value } });
const baselineOf = (name) => server.get('deployments', name).metadata.annotations[BASELINE];
const events = () =>
  server
    .all('events')
    .map(({ involvedObject, type, reason, message }) => `${type} ${reason} ${involvedObject.name}: ${message}`);
const count = (request) => server.requests.filter((each) => each === request).length;

function setControl(values, type?) {
  const data = Object.entries({ version: '1', mode: 'annotated', key: 'k', ...values }).map(([key, value]) => [
    key,
    btoa(value),
  ]);
  server.put(
    'secrets',
    { metadata: { name: 'charmkit-reloader', namespace: 'kube-system' }, data: Object.fromEntries(data) },
    type,
  );
}

async function start() {
  const listen = await bench.freeAddress();
  const config = reloaderConfig({ listen, server: url, caFile: bench.caFile, token: 'token' });
  const program = bench.start('../reloader/main', bench.write(`${listen.port}.json`, config));
  const health = () =>
    fetch(`http://127.0.0.1:${listen.port}/healthz`).then(
      (response) => response.text(),
      () => '',
    );
  return Object.assign(program, { health });
}

async function startWatching() {
  const program = await start();
  await until(async () => (await program.health()) === 'ok' && baselineOf('web') && baselineOf('witness'));
  return program;
}

/** A roll of another workload takes as long as any that is still to come. */
async function rollsInTheEnd() {
  server.put('secrets', { metadata: { name: 'witness', namespace: 'shop' }, data: { value: String(Math.random()) } });
  await until(() => server.rolls.includes('witness'));
  server.rolls = server.rolls.filter((name) => name !== 'witness');
  return server.rolls;
}

beforeAll(async () => (bench = await createBench()));
beforeEach(async () => {
  server = new FakeServer();
  ({ url } = await bench.serveHttps(server.handle));
  setControl({});
  for (let index = 0; index < 25; index++) setConfig(`page-filler-${index}`, '');
  setConfig('app', 'first');
  server.put('secrets', { metadata: { name: 'witness', namespace: 'shop' } });
  server.put('deployments', deployment(envFrom('app')));
  server.put('deployments', deployment({}, { 'secret.reloader.stakater.com/reload': 'witness' }, { name: 'witness' }));
});
afterEach(() => bench.stopAll());
afterAll(() => bench.remove());

test('three copies roll once for a burst of changes, though one of them lags, and none polls', async () => {
  await Promise.all([startWatching(), startWatching(), startWatching()]);
  const lists = count('LIST configmaps');
  server.watchesOf('configmaps')[0].held = true;

  setConfig('app', 'second');
  setConfig('app', 'third');

  await until(() => events().length > 0);
  expect(events()).toEqual(['Normal Reloaded web: ConfigMap app changed; rolling the pods']);
  await rollsInTheEnd();
  expect(await rollsInTheEnd()).toEqual(['web']);
  expect(count('LIST configmaps')).toBe(lists);
});

test('a ConfigMap that changes while nothing is watching rolls its workload, once', async () => {
  await startWatching();
  await bench.stopAll();
  setConfig('app', 'second');
  ({ url } = await bench.serveHttps(server.handle));

  await Promise.all([startWatching(), startWatching()]);

  await until(() => server.rolls.length > 0);
  expect(await rollsInTheEnd()).toEqual(['web']);
});

test('no change is lost when a watch ends, expires or is cut', async () => {
  const program = await startWatching();
  const endings = [
    [(response) => response.end(), 0],
    [(response) => response.end('{"type":"ERROR","object":{"code":410}}\n'), 3],
    [(response) => response.destroy(), 3],
    [(response) => response.end('{"data":hunter2\n'), 3],
  ];
  for (const [index, [end, pages]] of endings.entries()) {
    const lists = count('LIST configmaps');
    const watch = server.watchesOf('configmaps').at(-1);
    watch.held = true;
    setConfig('app', `change ${index}`);
    end(watch.response);
    await until(() => server.rolls.length > index);
    expect(count('LIST configmaps') - lists).toBe(pages);
  }
  expect(server.rolls).toHaveLength(endings.length);
  expect(program.log).not.toContain('hunter2');
});

test('it says why it cannot start, writes nothing on half a view, and recovers', async () => {
  server.refuse = (verb, resource) => resource === 'configmaps' && 403;
  const program = await start();
  await until(() => count('LIST configmaps') > 2);
  expect(await program.health()).toBe('cannot follow each ConfigMap: not now');
  expect(count('PATCH deployments')).toBe(0);

  server.refuse = () => undefined;
  await until(async () => (await program.health()) === 'ok' && baselineOf('web'));
  expect(program.log.match(/not now/g)).toHaveLength(1);
});

test('a refused patch leaves one Event, and is tried again', async () => {
  await startWatching();
  const patches = count('PATCH deployments');
  server.refuse = (verb) => verb === 'PATCH' && 403;
  setConfig('app', 'second');
  await until(() => count('PATCH deployments') >= patches + 2);
  server.refuse = () => undefined;

  await until(() => events().length > 1);
  expect(events()).toEqual([
    'Warning ReloadFailed web: cannot update it: not now',
    expect.stringContaining('Reloaded'),
  ]);
});

test('it does not race a controller that removes the baseline, and still follows the workload', async () => {
  await startWatching();
  const strip = () => server.put('deployments', deployment(envFrom('app')));
  strip();
  await until(() => baselineOf('web'));
  strip();
  expect([await rollsInTheEnd(), baselineOf('web')]).toEqual([[], undefined]);

  setConfig('app', 'second');

  await until(() => server.rolls.length > 0);
  expect(server.rolls).toEqual(['web']);
});

test('the control Secret sets the mode at once; one from a newer charm stops it', async () => {
  server.put('deployments', deployment(envFrom('app'), {}, { name: 'plain' }));
  server.put('deployments', deployment({}, { ...AUTO, 'secret.reloader.stakater.com/reload': '(' }, { name: 'typo' }));
  const program = await startWatching();
  expect(baselineOf('plain')).toBeUndefined();
  setControl({ mode: 'all' });
  await until(() => baselineOf('plain'));

  setControl({ version: '2' });
  await until(async () => (await program.health()).includes('is not of version 1'));
  setConfig('app', 'second');
  setControl({ key: 'another' });

  await until(() => !baselineOf('plain'));
  expect(await rollsInTheEnd()).toEqual([]);
  expect(events().filter((event) => event.startsWith('Warning'))).toEqual([
    expect.stringContaining('InvalidReloadAnnotation typo'),
  ]);
});
