import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { unzipSync } from 'fflate';
import { parse } from 'yaml';
import { sha256 } from '../../lib/pack/files.js';
import { pack } from '../../lib/pack/pack.js';
import { charmFolder, charmkit, freshFolder, root, runtimeFile } from './support.js';

describe('a packed charm', () => {
  // Larger than one block of the parallel compression.
  const node = runtimeFile({ size: 9_000_000, version: '21.7.3' });
  let result, zip: Buffer, files: Record<string, Uint8Array>;
  const text = (path) => Buffer.from(files[path]).toString();

  async function packed(timeZone) {
    const output = freshFolder();
    result = await charmkit(['pack', '--output', output, '--node', node, charmFolder()], { TZ: timeZone });
    expect(result).toMatchObject({ exitCode: 0, stdout: `Packed ${join(output, 'site.charm')}` });
    return readFileSync(join(output, 'site.charm'));
  }

  beforeAll(async () => {
    zip = await packed('UTC');
    files = unzipSync(zip);
  });

  test('describes itself in YAML 1.1', () => {
    const read = (name) => parse(text(`${name}.yaml`), { version: '1.1' });
    expect(read('metadata')).toMatchObject({ name: 'site', summary: 'A web site' });
    expect(read('manifest').bases).toEqual([{ name: 'ubuntu', channel: '24.04', architectures: ['amd64'] }]);
    expect(read('config').options.mode).toMatchObject({ type: 'string', default: 'on' });
    expect(read('actions').preview).toMatchObject({ additionalProperties: false });
  });

  test('carries the runtime and its digest, with a warning when it is past its end of life', () => {
    expect(sha256(Buffer.from(files['bin/node']))).toBe(sha256(readFileSync(node)));
    expect(text('bin/node.sha256')).toBe(sha256(readFileSync(node)));
    expect(result.stderr).toContain('WARNING Node 21.7.3 has had no security fixes since 2024-06-01');
  });

  test.each([
    ['dispatch', 0o100755],
    ['bin/node', 0o100755],
    ['dist/load.cjs', 0o100755],
    ['metadata.yaml', 0o100644],
  ])('records the mode of %s', (path, mode) => {
    const directory = zip.readUInt32LE(zip.length - 6);
    expect(zip.readUInt16LE(zip.indexOf(path, directory) - 6)).toBe(mode);
  });

  test('has programs that run with nothing beside them', async () => {
    const script = join(freshFolder(), 'echo.cjs');
    writeFileSync(script, files['programs/echo.cjs']);
    expect((await execa(process.execPath, [script, 'a: [1]'])).stdout).toBe('{"value":{"a":[1]}}');
    expect(text('programs/echo.sha256')).toBe(sha256(readFileSync(script)));
  });

  test('holds no path of the machine that packed it', () => {
    const tainted = Object.keys(files).filter((path) => [root, 'charmkit-pack-'].some((it) => text(path).includes(it)));
    expect(tainted).toEqual([]);
  });

  test('has the same bytes from another folder and time zone', async () => {
    expect(sha256(await packed('Pacific/Auckland'))).toBe(sha256(zip));
  });
});

describe('packing refuses', () => {
  const options = () => ({ output: join(freshFolder(), 'out'), node: runtimeFile(), unpacked: true, warn() {} });
  const inCharm = (from, to) => ({ 'src/charm.ts': (text) => text.replace(from, to) });
  const importing = (module) => inCharm(/^/, `import ${JSON.stringify(module)};\n`);

  test.each([
    ['template templates/site.json.hbs does not compile', { 'templates/site.json.hbs': () => '{{#if title}}' }],
    ['template src/lazy/greeting.hbs does not compile', { 'src/lazy/greeting.hbs': () => '{{shout count}}' }],
    ['template templates/cite.json.hbs does not exist', inCharm('site.json.hbs', 'cite.json.hbs')],
    ['does not compile: Invalid regular expression', inCharm('minLength: 2', "pattern: '('")],
    ['imports charmkit/testing, which cannot go into a charm', importing('charmkit/testing')],
    ['imports charmkit/lib/pack/error.ts, which cannot go into a charm', importing(join(root, 'lib/pack/error.js'))],
    [
      'imports charmkit/charms/demo/quickstart/stage.ts, which cannot',
      importing(join(root, 'charms/demo/quickstart/stage.js')),
    ],
    ['not-installed', importing('not-installed')],
    ['src/counter.ts', { 'src/counter.ts': () => 'export const counter = {;' }],
    ['the charm failed as it loaded: Error: early', inCharm(/$/, "throw new Error('early');")],
    ['export default defineCharm', inCharm(/export default[^]*/, 'export default probes;')],
    ['Juju would refuse the charm name "../site"', inCharm("name: 'site'", "name: '../site'")],
    ['asset assets/pgae.html does not exist', inCharm('page.html', 'pgae.html')],
    ['asset assets is not a file', inCharm('/page.html', '')],
    ['sidecar charms are not supported', inCharm('  plan:', '  metadata: { containers: { web: {} } },\n  plan:')],
    ['sidecar charms are not supported', inCharm('  plan:', '  containers: { web: {} },\n  plan:')],
    ['must be one of 22.04, 24.04, 26.04', inCharm('  plan:', "  bases: ['26.04', '25.10'],\n  plan:")],
    ['program echo: src/eco.ts does not exist', inCharm('src/echo.ts', 'src/eco.ts')],
  ])('and says: %s', async (message, edits) => {
    const given = options();
    await expect(pack([charmFolder(edits)], given)).rejects.toMatchObject({
      name: 'PackError',
      message: expect.stringContaining(message),
    });
    expect(existsSync(given.output)).toBe(false);
  });

  test('to unpack over a folder that it did not write', async () => {
    const given = options();
    const folder = charmFolder(inCharm("name: 'site'", "name: 'src'"));
    await expect(pack([folder], { ...given, output: folder })).rejects.toThrow('is not an unpacked charm');
    expect(existsSync(join(folder, 'src/charm.ts'))).toBe(true);
  });

  test('a folder with no charm, in one line', async () => {
    const folder = freshFolder();
    expect(await charmkit(['pack', '--node', runtimeFile(), folder])).toMatchObject({
      exitCode: 1,
      stderr: expect.stringMatching(/^ERROR .*: there is no src\/charm.ts; name the folder of a charm.*$/),
    });
  });
});
