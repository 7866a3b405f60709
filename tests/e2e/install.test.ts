// charmkit as an author meets it: installed outside the checkout.
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { applyPatch, parsePatch } from 'diff';
import { execa } from 'execa';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';

const MINUTES = 60_000;
const directory = mkdtempSync(`${tmpdir()}/charmkit-install-`);
// What npm sets for this suite's own script must not steer the installs.
const outside = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(npm_|NODE_OPTIONS|NODE_TEST)/.test(name)),
);
const env = {
  ...outside,
  PATH: process.env.PATH.split(':')
    .filter((folder) => !folder.includes('node_modules'))
    .join(':'),
  JUJU_LOCAL_HOME: `${directory}/home`,
  npm_config_prefer_offline: 'true',
};
const shell = async (cwd, script) =>
  (await execa('bash', ['-euc', script], { cwd, env, extendEnv: false, all: true })).all;

function write(path, content) {
  mkdirSync(path.slice(0, path.lastIndexOf('/')), { recursive: true });
  writeFileSync(path, content);
}

afterAll(async () => {
  await execa('node', ['bin/juju-local.js', 'destroy-controller'], { env, reject: false });
  rmSync(directory, { recursive: true, force: true });
});

describe('from the tarball', () => {
  beforeAll(async () => {
    await shell(
      '.',
      `npm pack --silent --pack-destination ${directory} && mv ${directory}/*.tgz ${directory}/charmkit.tgz`,
    );
    env.CHARMKIT = `${directory}/charmkit.tgz`;
  }, 10 * MINUTES);

  test(
    'an install takes at most 65 MB, and packs the Kubernetes charms without the Azure SDK',
    async () => {
      const project = `${directory}/plain`;
      write(`${project}/package.json`, '{"private":true}');
      await shell(project, 'npm install --no-audit --no-fund "$CHARMKIT"');
      expect(parseInt(await shell(project, 'du -sm node_modules'), 10)).toBeLessThanOrEqual(65);
      expect(existsSync(`${project}/node_modules/@azure`)).toBe(false);
      expect(readFileSync(`${project}/node_modules/charmkit/dist/vendor/azure-sdk.LICENSES.txt`, 'utf8')).toMatch(
        /@azure\/identity .*\(MIT\)[^]*Permission is hereby granted/,
      );
      const charms = 'node_modules/charmkit/charms/{azure-integrator,kubernetes-*}';
      expect((await shell(project, `npx charmkit pack --unpacked ${charms}`)).match(/^Packed /gm)).toHaveLength(3);
    },
    10 * MINUTES,
  );

  test(
    'the tutorial works as written',
    async () => {
      let [cwd, output] = [directory, ''];
      const blocks = [...readFileSync('docs/tutorial.md', 'utf8').matchAll(/^```(\w+)\n([\s\S]*?)^```$/gm)];
      for (const [, language, code] of blocks) {
        if (language === 'sh') {
          output = await shell(cwd, `${code}\npwd`);
          cwd = output.split('\n').at(-1);
        } else if (language === 'diff') {
          const [patch] = parsePatch(code);
          const path = `${cwd}/${patch.newFileName}`;
          writeFileSync(path, applyPatch(readFileSync(path, 'utf8'), patch));
        } else {
          expect(language).toBe('text');
          for (const line of code.trimEnd().split('\n')) expect(output).toContain(line);
        }
      }
      expect(blocks.length).toBeGreaterThan(8);
    },
    15 * MINUTES,
  );

  test('an interface can come from a package of its own', async () => {
    const [charm, shared] = [`${directory}/my-charm`, `${directory}/my-charm/node_modules/interface-http`];
    write(
      `${shared}/package.json`,
      '{"name":"interface-http","type":"module","main":"index.js","peerDependencies":{"charmkit":"*"}}',
    );
    write(`${shared}/index.js`, readFileSync(`${charm}/src/http.ts`, 'utf8').replace("'http'", "'shared-http'"));
    write(`${charm}/src/http.ts`, "export { http } from 'interface-http';");
    await shell(charm, 'npx charmkit pack --unpacked');
    expect(readFileSync(`${charm}/build/my-charm/metadata.yaml`, 'utf8')).toContain('interface: shared-http');
  });
});

test(
  'from a git URL: a new charm passes its tests and packs, and so do the Kubernetes charms, whose quick start runs',
  async () => {
    const project = `${directory}/project`;
    write(`${project}/package.json`, '{"private":true}');
    await shell(project, `npm install git+file://${process.cwd()} typescript@~6.0 tsx@4 @types/node@20`);
    await shell(project, 'npx charmkit init web && cd web && npm test && npm run pack');
    expect(readFileSync(`${project}/web/package.json`, 'utf8')).toContain('"charmkit": "git+file://');
    expect(existsSync(`${project}/web/build/web.charm`)).toBe(true);

    const packed = await shell(
      project,
      'npx charmkit pack node_modules/charmkit/charms/{azure-integrator,kubernetes-*}',
    );
    expect(packed.match(/^Packed /gm)).toHaveLength(3);
    expect(await shell(project, 'npx charmkit quickstart --in-process')).toContain('applied on 5/5 units');
  },
  15 * MINUTES,
);
