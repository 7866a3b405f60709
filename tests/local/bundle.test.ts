import { describe, expect, test } from '@jest/globals';
import { join } from 'node:path';
import { applyBundle } from '../../lib/local/bundle/apply.js';
import { readBundle } from '../../lib/local/bundle/read.js';
import { storeCharm } from '../../lib/local/charms/store.js';
import { Model } from '../../lib/model/index.js';
import { probeCharm, useScratch, zip } from './support/charms.js';

const { root, write, directory } = useScratch();

const BUNDLE = `
machines: {0: {}, "1": }
applications:
  b: {charm: ./probe.charm, num_units: 2, to: [a]}
  a: {charm: ./probe.charm, num_units: 2, to: [0, "1"], options: {subnet: old, port: 80}}
relations:
- [a:out, b:in]
`;

const read = (bundle: string, ...overlays: string[]) =>
  readBundle(
    write('bundle.yaml', bundle),
    overlays.map((overlay, index) => write(`overlays/${index}.yaml`, overlay)),
  );

describe('reading', () => {
  const a = (...overlays: string[]) => read(BUNDLE, ...overlays).applications.find(({ name }) => name === 'a');

  test('maps merge by key, scalars and lists replace, and later overlays win', () => {
    const first = 'applications: {a: {num_units: 3, to: [new], options: {subnet: mid, debug: yes}}}';
    expect(a(first, 'applications: {a: {options: {subnet: new}}}')).toMatchObject({
      charm: join(root, 'probe.charm'),
      units: 3,
      to: ['new'],
      options: { subnet: 'new', port: 80, debug: true },
    });
  });

  test('an empty value removes an option, and an empty map clears them all', () => {
    expect(a('applications: {a: {options: {port: }}}')?.options).toEqual({ subnet: 'old' });
    expect(a('applications: {a: {options: }}')?.options).toEqual({});
  });

  test('an empty application goes with its relations, and a later document is an overlay', () => {
    expect(read(`${BUNDLE}---\napplications: {b: }`)).toMatchObject({ applications: [{ name: 'a' }], relations: [] });
  });

  test('paths and includes are relative to the file that names them', () => {
    write('overlays/value', 'text\n');
    const options = '{subnet: "include-file://value", on-hook: "include-base64://value"}';
    expect(a(`applications: {a: {charm: ./other.charm, options: ${options}}}`)).toMatchObject({
      charm: join(root, 'overlays/other.charm'),
      options: { subnet: 'text\n', 'on-hook': 'dGV4dAo=' },
    });
  });

  test.each([
    ['applications: {a: {num-units: 1}}', 'applications.a has the unknown key "num-units"; did you mean "num_units"?'],
    ['applications: {a: {num_units: 9999}}', 'num_units is 9999, but must be a whole number from 0 to 250'],
    ['applications: {a: {to: 0}}', 'applications.a.to is 0, but must be a list'],
    ['applications: {a: {trust: "true"}}', 'must be true or false'],
    ['applications: {a: {storage: {}}}', '"storage", which juju-local does not simulate'],
    ['applications: {aa: {options: {subnet: x}}}', 'application "aa" has no charm'],
    ['applications: {a: {num_units: 1}}', 'too many units specified in unit placement'],
    ['applications: {a: {to: ["lxd:0"]}}', 'needs a container'],
    ['applications: {a: {to: [b]}}', 'cycle in placement directives'],
    ['applications: {a: {options: {subnet: "include-file://missing"}}}', 'missing" not found'],
    ['machines: {5: }', 'placement "0" of application "a" refers to a machine not defined'],
    ['relations: [[a, c]]', 'refers to application "c" not defined'],
    ['relations: [[a]]', 'relations[0] must name two endpoints'],
    ['- a', 'the document is a list'],
    ['', 'it is empty'],
  ])('%s is refused', (overlay, message) => expect(() => read(BUNDLE, overlay)).toThrow(message));
});

describe('applying', () => {
  const store = directory();

  async function deploy(model: Model, overlays: string[] = [], { files = {}, existingMachines = false } = {}) {
    const charm = await storeCharm(write('probe.charm', zip(probeCharm(files))), store);
    const request = { charms: { a: charm, b: charm }, machines: {}, existingMachines, force: false };
    return applyBundle(model, { ...request, bundle: read(BUNDLE, ...overlays) });
  }
  const newModel = () => new Model({ now: () => 0 });
  const placement = (model: Model) => Object.fromEntries(model.units().map(({ name, machine }) => [name, machine]));

  test('units go where they are placed, and a second time changes nothing', async () => {
    const model = newModel();
    model.addMachine();
    expect(await deploy(model)).toContain('add new machine 1 (bundle machine 0)');
    expect(placement(model)).toEqual({ 'a/0': '1', 'a/1': '2', 'b/0': '1', 'b/1': '2' });
    const before = model.save();
    expect(await deploy(model)).toEqual([]);
    expect(model.save()).toBe(before);
  });

  test('an edited overlay changes only what differs', async () => {
    const model = newModel();
    await deploy(model);
    const overlay = 'applications: {a: {num_units: 3, trust: true, options: {subnet: new, port: "80", debug: false}}}';
    expect(await deploy(model, [overlay])).toEqual([
      'set application options for a: subnet, trust',
      'add unit a/2 to machine 1',
    ]);
    expect(model.application('a').settings).toEqual({ subnet: 'new', port: 80 });
    expect(await deploy(model, [overlay])).toEqual([]);
  });

  test('a charm with new content is refreshed', async () => {
    const model = newModel();
    await deploy(model);
    expect(await deploy(model, [], { files: { extra: '' } })).toEqual([
      'upgrade a using charm probe',
      'upgrade b using charm probe',
    ]);
  });

  test('--map-machines existing uses the machines that are there', async () => {
    const model = newModel();
    model.addMachine();
    await deploy(model, [], { existingMachines: true });
    expect(placement(model)).toMatchObject({ 'a/0': '0', 'a/1': '1' });
  });

  test("a store's charm is refused with the remedy", async () => {
    await expect(deploy(newModel(), ['applications: {c: {charm: easyrsa}}'])).rejects.toThrow(
      'give the path of a .charm file',
    );
  });
});
