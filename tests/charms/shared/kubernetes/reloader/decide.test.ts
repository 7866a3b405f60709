import { describe, expect, test } from '@jest/globals';
import { BASELINE } from '../../../../../charms/shared/kubernetes/reloader/baseline.js';
import { contentOf } from '../../../../../charms/shared/kubernetes/reloader/content.js';
import { decide } from '../../../../../charms/shared/kubernetes/reloader/decide.js';
import { succeeding, workloadOf } from '../../../../../charms/shared/kubernetes/reloader/workload.js';
import { patchFor, rollNotice } from '../../../../../charms/shared/kubernetes/reloader/writes.js';
import { AUTO, deployment, envFrom, mergePatch } from './objects.js';

const RELOAD = 'configmap.reloader.stakater.com/reload';

/** One workload beside ConfigMap and Secret `app`, and the program's view of them. */
class Scene {
  objects = { ConfigMap: new Map(), Secret: new Map() };
  version = 0;
  warnings = [];

  constructor(object, mode = 'annotated') {
    this.control = { mode, key: 'first key' };
    for (const kind of ['ConfigMap', 'Secret']) this.put(kind, 'app', { a: '1', b: '1' });
    this.replace(object);
    expect(this.rolls()).toEqual([]);
  }

  put(kind, name, data, annotations = {}) {
    const metadata = { name, annotations, resourceVersion: String(++this.version) };
    this.objects[kind].set(name, contentOf(kind, { metadata, data }));
    return this;
  }

  remove(kind, name) {
    this.objects[kind].delete(name);
    return this;
  }

  replace(object) {
    this.object = mergePatch(object, { metadata: { resourceVersion: String(++this.version) } });
    this.workload = succeeding(this.workload, workloadOf('Deployment', this.object));
    return this;
  }

  edit = (patch) => this.replace(mergePatch(this.object, patch));
  baseline = () => this.object.metadata.annotations[BASELINE];

  restart() {
    this.workload = workloadOf('Deployment', this.object);
    return this;
  }

  /** Works until nothing is left to write, and gives the message of each roll. */
  rolls() {
    const contents = { get: (kind, name) => this.objects[kind].get(name), names: (kind) => this.objects[kind].keys() };
    const messages = [];
    for (let writes = 0; writes < 3; writes++) {
      const { action, warnings } = decide(this.workload, this.control, contents);
      this.warnings = warnings.map(({ message }) => message);
      const patch = patchFor(this.workload, action, new Date(this.version));
      if (!patch) return messages;
      if (patch.spec) messages.push(rollNotice(this.workload, action.causes).message);
      this.edit(patch).restart();
    }
    throw new Error('it never stops writing');
  }

  /** Which of the keys of `app` cause a roll. */
  followedKeys() {
    return ['ConfigMap', 'Secret'].flatMap((kind) => {
      const data = { a: '1', b: '1' };
      return ['a', 'b', 'new']
        .filter((key) => this.put(kind, 'app', Object.assign(data, { [key]: '2' })).rolls().length > 0)
        .map((key) => `${kind}.${key}`);
    });
  }
}

const CONFIG_MAP = ['ConfigMap.a', 'ConfigMap.b', 'ConfigMap.new'];
const SECRET = ['Secret.a', 'Secret.b', 'Secret.new'];
const BOTH = { containers: [{ envFrom: [{ configMapRef: { name: 'app' } }, { secretRef: { name: 'app' } }] }] };
const ROLLED = ['ConfigMap app changed; rolling the pods'];
const keys = (...names) => ({
  containers: [{ env: names.map((key) => ({ valueFrom: { configMapKeyRef: { name: 'app', key } } })) }],
});
const mounted = (volume, mount = {}) => ({
  containers: [{ volumeMounts: [{ name: 'v', ...mount }] }],
  volumes: [{ name: 'v', ...volume }],
});
const items = [
  { key: 'a', path: 'one/a' },
  { key: 'b', path: 'two/b' },
];

test.each([
  ['envFrom', BOTH, [...CONFIG_MAP, ...SECRET]],
  ['configMapKeyRef', keys('a'), ['ConfigMap.a']],
  [
    'secretKeyRef in an init container',
    { initContainers: [{ env: [{}, { valueFrom: { secretKeyRef: { name: 'app', key: 'b' } } }] }] },
    ['Secret.b'],
  ],
  ['a volume', mounted({ secret: { secretName: 'app' } }), SECRET],
  ['the items of a volume', mounted({ configMap: { name: 'app', items } }), ['ConfigMap.a', 'ConfigMap.b']],
  ['a subPath', mounted({ configMap: { name: 'app' } }, { subPath: './b' }), ['ConfigMap.b']],
  ['a subPath among items', mounted({ configMap: { name: 'app', items } }, { subPath: 'one/' }), ['ConfigMap.a']],
  ['a subPathExpr', mounted({ configMap: { name: 'app' } }, { subPathExpr: '$(X)' }), CONFIG_MAP],
  [
    'a projected volume',
    mounted({
      projected: {
        sources: [{ downwardAPI: {} }, { configMap: { name: 'app' } }, { secret: { name: 'app', items: [items[0]] } }],
      },
    }),
    [...CONFIG_MAP, 'Secret.a'],
  ],
  ['a volume that nothing mounts', mounted({ configMap: { name: 'app' } }, { name: 'other' }), []],
  ['imagePullSecrets', { imagePullSecrets: [{ name: 'app' }] }, []],
])('what counts with %s', (_, pod, expected) => {
  expect(new Scene(deployment(pod)).followedKeys()).toEqual(expected);
});

describe('annotations', () => {
  test.each([
    ['annotated', {}, []],
    ['all', {}, [...CONFIG_MAP, ...SECRET]],
    ['all', { 'reloader.stakater.com/auto': 'false' }, []],
    ['all', { 'reloader.stakater.com/ignore': 'true' }, []],
    ['all', { 'secret.reloader.stakater.com/auto': 'False' }, CONFIG_MAP],
    ['all', { 'configmaps.exclude.reloader.stakater.com/reload': 'other, app' }, SECRET],
    ['annotated', { 'secret.reloader.stakater.com/auto': '\ufeff True\r\n' }, SECRET],
    ['annotated', { [RELOAD]: '\ufeffother ,\r\n App,\r\n' }, CONFIG_MAP],
    ['annotated', { [RELOAD]: 'x|a[[:alpha:]]+' }, CONFIG_MAP],
    ['annotated', { [RELOAD]: 'ap, p+, a|x, a.p' }, []],
  ])('%s with %j', (mode, annotations, expected) => {
    expect(new Scene(deployment(BOTH, annotations), mode).followedKeys()).toEqual(expected);
  });

  test('count on the pod template, unless the workload has its own', () => {
    const template = { metadata: { annotations: AUTO }, spec: envFrom('app') };
    expect(new Scene(deployment({}, {}, { template })).followedKeys()).toEqual(CONFIG_MAP);
    expect(new Scene(deployment({}, { [RELOAD]: 'other' }, { template })).followedKeys()).toEqual([]);
  });

  test('are needed in kube-system, even under all', () => {
    const system = (annotations) =>
      new Scene(deployment(envFrom('app'), annotations, { namespace: 'kube-system' }), 'all');
    expect([system({}).followedKeys(), system(AUTO).followedKeys()]).toEqual([[], CONFIG_MAP]);
  });

  test('a named object counts whole, unless the pod uses single keys of it', () => {
    expect(new Scene(deployment({}, { [RELOAD]: 'app' })).followedKeys()).toEqual(CONFIG_MAP);
    expect(new Scene(deployment(keys('b'), { [RELOAD]: 'app' })).followedKeys()).toEqual(['ConfigMap.b']);
  });

  test('search follows the objects that carry match', () => {
    const scene = new Scene(deployment(BOTH, { 'reloader.stakater.com/search': 'true' }));
    const match = { 'reloader.stakater.com/match': 'true' };
    expect(scene.put('ConfigMap', 'app', { a: '1' }, match).rolls()).toEqual([]);
    expect(scene.put('Secret', 'app', {}).put('ConfigMap', 'app', { a: '2' }, match).rolls()).toEqual(ROLLED);
  });

  test('an ignored object rolls nothing, nor does ceasing to ignore it', () => {
    const scene = new Scene(deployment(BOTH));
    expect(scene.put('ConfigMap', 'app', { a: '2' }, { 'reloader.stakater.com/ignore': 'true' }).rolls()).toEqual([]);
    expect(scene.put('ConfigMap', 'app', { a: '2' }).rolls()).toEqual([]);
    expect(scene.put('ConfigMap', 'app', { a: '3' }).rolls()).toEqual(ROLLED);
  });

  test.each([
    [{ [RELOAD]: '*-config,app' }, /reload: "\*-config" is neither a name nor an RE2 pattern/, CONFIG_MAP],
    [{ [RELOAD]: `app,${'x{900},'.repeat(2000)}` }, /exceed 1000 RE2 instructions/, CONFIG_MAP],
    [{ [RELOAD]: `app,${'('.repeat(5000)}` }, /longer than 253/, CONFIG_MAP],
    [{ [RELOAD]: 'app,'.repeat(5000) }, /longer than 16384/, []],
    [{ 'reloader.stakater.com/auto': 'yes' }, /auto is "yes", which counts as "false"; set it to/, []],
  ])('a bad one is named, and the rest still works (%#)', (annotations, warning, expected) => {
    const scene = new Scene(deployment(BOTH, annotations));
    expect(scene.followedKeys()).toEqual(expected);
    expect(scene.warnings).toEqual([expect.stringMatching(warning)]);
  });

  test('a pattern that would backtrack for ever is just matched', () => {
    const scene = new Scene(deployment({}, { [RELOAD]: '(a+)+b' }));
    const [long, matching] = ['a'.repeat(253), `${'a'.repeat(252)}b`];
    scene.put('ConfigMap', long, { a: '1' }).put('ConfigMap', matching, { a: '1' }).rolls();
    expect(scene.put('ConfigMap', long, { a: '2' }).rolls()).toEqual([]);
    expect(scene.put('ConfigMap', matching, { a: '2' }).rolls()).toHaveLength(1);
  });
});

describe('state', () => {
  test('changes made while nothing watched roll once; one that was taken back does not', () => {
    const scene = new Scene(deployment(BOTH));
    expect(
      scene.put('Secret', 'app', {}).put('Secret', 'app', { b: '1', a: '1' }, { note: 'x' }).restart().rolls(),
    ).toEqual([]);
    expect(scene.put('ConfigMap', 'app', {}).put('Secret', 'app', {}).restart().rolls()).toEqual([
      'ConfigMap app, Secret app changed; rolling the pods',
    ]);
    expect(scene.restart().rolls()).toEqual([]);
  });

  test('opting out, and in again after a change, leaves the pod template alone', () => {
    const scene = new Scene(deployment(envFrom('app'), {}), 'all');
    scene.control.mode = 'annotated';
    expect([scene.rolls(), scene.baseline()]).toEqual([[], undefined]);
    scene
      .put('ConfigMap', 'app', {})
      .edit({ metadata: { annotations: AUTO } })
      .rolls();
    expect([scene.object.spec, scene.baseline()]).toEqual([deployment(envFrom('app')).spec, expect.any(String)]);
  });

  test.each([
    ['a new key', (scene) => (scene.control.key = 'second key')],
    ['a copy of the workload', (scene) => scene.edit({ metadata: { uid: 'another' } })],
    ['a damaged baseline', (scene) => scene.edit({ metadata: { annotations: { [BASELINE]: 'null' } } })],
    ['a baseline that kubectl wrote', (scene) => scene.edit({ metadata: { managedFields: [{ manager: 'kubectl' }] } })],
  ])('%s starts afresh', (_, disturb) => {
    const scene = new Scene(deployment(envFrom('app')));
    disturb(scene.put('ConfigMap', 'app', {}));
    const contents = { get: (kind, name) => scene.objects[kind].get(name) };
    expect(decide(scene.restart().workload, scene.control, contents).action.kind).toBe('record');
  });

  test('kubectl replace, which drops the baseline, loses no change', () => {
    const scene = new Scene(deployment(envFrom('app')));
    expect(
      scene
        .put('ConfigMap', 'app', {})
        .replace(deployment(envFrom('app')))
        .rolls(),
    ).toEqual(ROLLED);
  });

  test('a newer baseline is left as it is', () => {
    const scene = new Scene(deployment(envFrom('app'), { ...AUTO, [BASELINE]: '{"version":2}' }));
    expect([scene.followedKeys(), scene.baseline()]).toEqual([[], '{"version":2}']);
    expect(scene.warnings).toEqual([expect.stringContaining('newer than version 1')]);
  });

  test('a fingerprint is of no use without the key, nor for comparing objects or workloads', () => {
    const prints = (scene) => Object.values(JSON.parse(scene.baseline()).fingerprints);
    const rekeyed = new Scene(deployment(BOTH));
    rekeyed.control.key = 'second key';
    rekeyed.rolls();
    const scenes = [new Scene(deployment(BOTH)), new Scene(deployment(BOTH, AUTO, { name: 'other' })), rekeyed];
    expect(new Set(scenes.flatMap(prints)).size).toBe(6);
  });

  test('a baseline does not grow without bound', () => {
    const scene = new Scene(deployment({}, { [RELOAD]: 'app-.*' }));
    for (let index = 0; index < 50; index++)
      scene
        .remove('ConfigMap', `app-${index - 1}`)
        .put('ConfigMap', `app-${index}`, {})
        .rolls();
    expect(Object.keys(JSON.parse(scene.baseline()).fingerprints)).toHaveLength(21);
    for (let index = 0; index < 300; index++) scene.put('ConfigMap', `app-${'x'.repeat(240)}${index}`, {});
    expect([scene.rolls(), scene.warnings]).toEqual([[], [expect.stringContaining('too many objects')]]);
  });
});

describe('an edit to the pod template', () => {
  const template = (spec) => ({ spec: { template: { spec } } });

  test.each([[keys('a', 'b')], [keys()], [BOTH], [envFrom('missing')]])(
    'that changes references causes no second roll (%#)',
    (pod) => {
      expect(new Scene(deployment(keys('a'))).edit(template(pod)).restart().rolls()).toEqual([]);
    },
  );

  test('brings the content from before it, but not that from after it', () => {
    const scene = new Scene(deployment(envFrom('app')));
    expect(
      scene
        .put('ConfigMap', 'app', { a: '2' })
        .edit(template({ hostname: 'x' }))
        .rolls(),
    ).toEqual([]);
    expect(
      scene
        .edit(template({ hostname: 'y' }))
        .put('ConfigMap', 'app', { a: '3' })
        .rolls(),
    ).toEqual(ROLLED);
    expect(
      scene
        .put('ConfigMap', 'app', { a: '4' })
        .edit({ spec: { replicas: 2 } })
        .rolls(),
    ).toEqual(ROLLED);
  });

  test('hides no change when nothing watched', () => {
    const scene = new Scene(deployment(keys('a'))).edit(template(keys('a', 'b')));
    expect(scene.put('ConfigMap', 'app', { a: '2', b: '1' }).restart().rolls()).toEqual([`key a of ${ROLLED}`]);
  });
});

describe('missing objects', () => {
  test.each([
    ['required', deployment(envFrom('app'))],
    ['named', deployment({}, { [RELOAD]: 'app' })],
    ['matched', deployment({}, { [RELOAD]: 'a.*' })],
  ])('a %s one rolls only when it comes back different', (_, object) => {
    const scene = new Scene(object);
    expect(scene.remove('ConfigMap', 'app').rolls()).toEqual([]);
    expect(scene.put('ConfigMap', 'app', { a: '1', b: '1' }).rolls()).toEqual([]);
    expect(scene.remove('ConfigMap', 'app').rolls()).toEqual([]);
    expect(scene.put('ConfigMap', 'app', { a: '2' }).rolls()).toEqual(ROLLED);
  });

  test('a required one that comes late rolls nothing, since no pod could start before', () => {
    expect(new Scene(deployment(envFrom('late'))).put('ConfigMap', 'late', { a: '1' }).rolls()).toEqual([]);
  });

  test('an optional one rolls when it comes and when it goes', () => {
    const scene = new Scene(deployment(envFrom('late', { optional: true })));
    expect(scene.put('ConfigMap', 'late', { a: '1' }).rolls()).toHaveLength(1);
    expect(scene.remove('ConfigMap', 'late').rolls()).toHaveLength(1);
  });

  test('running pods are not replaced with ones that could not start', () => {
    const scene = new Scene(deployment(keys('a', 'b')));
    expect(scene.put('ConfigMap', 'app', { a: '2' }).rolls()).toEqual([]);
    expect(scene.warnings).toEqual([expect.stringContaining('could not start without key b of ConfigMap app')]);
    expect(scene.put('ConfigMap', 'app', { a: '2', b: '1' }).rolls()).toEqual([`key a of ${ROLLED}`]);
  });
});

test.each([
  [{ paused: true }, 'when the Deployment is resumed'],
  [{ updateStrategy: { type: 'OnDelete' } }, 'delete the pods'],
])('a workload with %j keeps it, and the Event says what is left to do', (spec, advice) => {
  const scene = new Scene(deployment(envFrom('app'), AUTO, spec));
  expect(scene.put('ConfigMap', 'app', {}).rolls()).toEqual([expect.stringContaining(advice)]);
  expect(scene.object.spec).toMatchObject(spec);
});

test('binaryData counts', () => {
  const wholeOf = (logo) => contentOf('ConfigMap', { metadata: { name: 'app' }, binaryData: { logo } }).whole;
  expect(wholeOf('AA==')).not.toBe(wholeOf('AQ=='));
});
