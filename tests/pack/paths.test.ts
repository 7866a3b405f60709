import { expect, test } from '@jest/globals';
import { kitRoot, sourceLabel } from '../../lib/pack/paths.js';

test.each([
  ['/site', '/site/src/charm.ts', 'src/charm.ts'],
  ['/site', `${kitRoot}/lib/index.ts`, 'charmkit/lib/index.ts'],
  ['/repo/site', '/repo/common/names.ts', '../common/names.ts'],
  ['/site', '/site/node_modules/a/node_modules/ms/index.js', 'node_modules/ms/index.js'],
  ['/app/node_modules/kit/charms/site', '/app/node_modules/ms/index.js', 'node_modules/ms/index.js'],
])('from %s, %s is %s, wherever it is installed', (folder, file, label) => {
  expect(sourceLabel(folder, file)).toBe(label);
});
