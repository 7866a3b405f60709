import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { execa } from 'execa';
import plugin from '../../scripts/import-rules.js';

const scratch = mkdtempSync(join(tmpdir(), 'charmkit-lint-'));
afterAll(() => rmSync(scratch, { recursive: true }));

/** Calls a rule as ESLint does, which spares each case the loading of ESLint. The last test uses ESLint itself. */
function problems(rule: 'direction' | 'no-circles', file: string, text: string, root = scratch): string[] {
  const messages: string[] = [];
  const report = ({ message }: { message: string }) => messages.push(message);
  const sourceCode = { text, getLocFromIndex: () => ({}) };
  plugin.rules[rule].create({ settings: { root }, filename: join(root, file), sourceCode, report }).Program();
  return messages;
}

const FORMS = [
  "import { a } from '%';",
  "import type { A } from '%';",
  "import '%';",
  "export * from '%';",
  "export type { A } from '%';",
  "const load = () => import('%');",
  'const load = () => import(`%`);',
  "type A = import('%').A;",
];

test.each([
  ['lib/juju/a.ts', '../plan/a.js'],
  ['lib/plan/a.ts', '../juju/a.js'],
  ['lib/plan/a.ts', 'charmkit'],
  ['lib/workload/ubuntu/a.ts', '../../rollout/a.js'],
  ['lib/rollout/a.ts', '../charm/a.js'],
  ['lib/charm/a.ts', '../model/a.js'],
  ['lib/index.ts', './testing/index.js'],
  ['lib/interfaces/a.ts', '../charm/a.js'],
  ['lib/local/a.ts', '../../charms/shared/a.js'],
  ['lib/local/a.ts', '#azure-sdk'],
  ['lib/cli/a.ts', '../../charms/demo/a.js'],
  ['charms/one/src/a.ts', '../../../lib/index.js'],
  ['charms/one/src/a.ts', 'charmkit/testing'],
  ['charms/one/src/a.ts', '../../two/src/a.js'],
  ['charms/one/src/a.ts', '../../demo/a.js'],
  ['charms/shared/a.ts', '../one/src/a.js'],
])('%s must not import %s, in any form', (file, specifier) => {
  for (const form of FORMS) {
    expect(problems('direction', file, form.replace('%', specifier))).toEqual([
      expect.stringContaining('must not import'),
    ]);
  }
});

test.each([
  ['lib/juju/a.ts', 'node:fs'],
  ['lib/workload/ubuntu/a.ts', '../a.js'],
  ['lib/rollout/a.ts', '../juju/a.js'],
  ['lib/interfaces/a.ts', '../index.js'],
  ['lib/pack/a.ts', '../charm/a.js'],
  ['charms/one/src/a.ts', 'charmkit/interfaces'],
  ['charms/one/src/a.ts', '../../shared/a.js'],
  ['charms/demo/a.ts', '../../lib/local/a.js'],
  ['charms/demo/a.ts', '../one/src/a.js'],
])('%s may import %s', (file, specifier) => expect(problems('direction', file, `import '${specifier}';`)).toEqual([]));

test('a new folder of lib must be given a place', () => {
  expect(problems('direction', 'lib/new/a.ts', "import './b.js';")).toEqual([expect.stringContaining('has no place')]);
});

test.each(FORMS)('a circle through %s is found, and only from a file that is in it', (form) => {
  const root = mkdtempSync(join(scratch, 'circle-'));
  const files = {
    'lib/a.ts': "import './b.js';",
    'lib/b.ts': "import './c.js';",
    'lib/c.ts': form.replace('%', './a.js'),
  };
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, file)), { recursive: true });
    writeFileSync(join(root, file), text);
  }
  expect(problems('no-circles', 'lib/a.ts', files['lib/a.ts'], root)).toEqual([
    'these files import each other in a circle: lib/a.ts -> lib/b.ts -> lib/c.ts -> lib/a.ts',
  ]);
  expect(problems('no-circles', 'lib/d.ts', "import './a.js';", root)).toEqual([]);
});

test("the project's ESLint configuration applies the rules", async () => {
  const args = ['node_modules/eslint/bin/eslint.js', '--stdin', '--stdin-filename', 'lib/plan/a.js'];
  const { exitCode, stdout } = await execa('node', args, { input: "\nimport '../juju/a.js';", reject: false });
  expect([exitCode, stdout]).toEqual([1, expect.stringMatching(/2:8 .*lib\/plan must not import lib\/juju/)]);
});
