// Bundles a module with the packages that it imports, and gathers their licences.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { rolldown } from 'rolldown';

function noticeOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[cs]e|notice|copyright)/i.test(file))
    .map((file) => readFileSync(join(folder, file), 'utf8').trim());
  return [`==== ${name} ${version} (${license})`, ...texts].join('\n\n');
}

/** The code is CommonJS in one file. */
export async function vendor(root, input) {
  const build = await rolldown({ input, cwd: root, platform: 'node', tsconfig: false });
  const { output } = await build.generate({
    format: 'cjs',
    strict: true,
    codeSplitting: false,
    dynamicImportInCjs: false,
    comments: { legal: true, annotation: true, jsdoc: false },
  });
  await build.close();
  const [{ code, moduleIds }] = output;
  const packages = new Set(moduleIds.flatMap((id) => /^.*node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/.exec(id) ?? []));
  return { code, notices: `${[...packages].sort().map(noticeOf).join('\n\n')}\n` };
}
