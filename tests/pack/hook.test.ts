import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { pack } from '../../lib/pack/pack.js';
import { replayHook } from '../../lib/testing/index.js';
import { charmFolder, freshFolder, root, runtimeFile } from './support.js';

const tools = freshFolder();
let packed: string;
/** Takes the place of the host's /run/charmkit. It is as long, so that the source map still fits. */
const RUN = './run-of-unit';

function edit(path: string, from: string | RegExp, to: string) {
  writeFileSync(path, readFileSync(path, 'utf8').replaceAll(from, to));
}

async function unpacked(edits = {}) {
  const options = { output: freshFolder(), node: runtimeFile(), unpacked: true, warn() {} };
  const [folder] = await pack([charmFolder(edits)], options);
  rmSync(join(folder, 'bin/node'));
  symlinkSync(process.execPath, join(folder, 'bin/node'));
  for (const file of ['dispatch', 'dist/charm.cjs']) edit(join(folder, file), '/run/charmkit', RUN);
  return folder;
}

function newUnit() {
  const folder = freshFolder();
  cpSync(packed, folder, { recursive: true });
  return folder;
}

async function runHook(unit: string, probe: string, TEXT = '', hook = 'config-changed') {
  const env = { TEXT, PATH: tools, PROBE: probe, JUJU_DISPATCH_PATH: `hooks/${hook}`, JUJU_UNIT_NAME: 'site/0' };
  const result = await execa('./dispatch', { cwd: unit, env, extendEnv: false, reject: false });
  return { ...result, value: result.stdout && JSON.parse(result.stdout) };
}

/** Each chunk that has been loaded leaves a code cache. */
const loaded = (unit) => readdirSync(join(unit, '.code-cache')).map((name) => name.replace(/(-.*)?\.cjs$/, ''));

beforeAll(async () => {
  const answers = { 'config-get': '{}', 'state-get': 'null', 'is-leader': 'false', 'relation-ids': '[]' };
  for (const [tool, answer] of Object.entries(answers)) {
    writeFileSync(join(tools, tool), `#!/bin/sh\necho '${answer}'\n`, { mode: 0o755 });
  }
  const scripts = {
    'juju-log': `printf '%s\\n' "$4" >> log`,
    'state-set': '/bin/cat > input',
    'relation-list': `echo >> asked; read -r n < units; echo "[\\"db/$n\\"]"`,
    'relation-set': 'echo 9 > units',
    'goal-state': 'echo "ERROR no goal" >&2; exit 3',
    'relation-get': `[ $5 != db/170 ] || { echo 'ERROR not found' >&2; exit 1; }; printf '{"unit":"%s"%2000s}' $5`,
  };
  for (const [tool, script] of Object.entries(scripts))
    writeFileSync(join(tools, tool), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  packed = await unpacked();
});

test.each([
  ['template', '{ "title": "a \\"b\\" <c>" }\n', []],
  ['refusal', 'TemplateError: template site.json.hbs: title must NOT have fewer than 2 characters', []],
  ['asset', ['<p>hello</p>\n', 13, '/assets/SUM/page.html'], []],
  ['yaml', { value: { enabled: true } }, ['yaml']],
  ['lazy', ['hello 2', 2], ['greet']],
  ['undeclared', [['must be multiple of 7'], 'better late'], ['ajv']],
])('the %s probe works, and loads only what it needs', async (probe, value, chunks) => {
  const unit = newUnit();
  expect(await runHook(unit, probe)).toMatchObject({ exitCode: 0, stderr: '', value });
  expect(loaded(unit).sort()).toEqual(['charm', 'compilers', ...chunks].sort());
});

describe.each(['dash', 'bash'])('hook tools, when dispatch runs in %s', (shell) => {
  function unitOn() {
    const unit = newUnit();
    edit(join(unit, 'dispatch'), '#!/bin/sh', `#!/bin/${shell}`);
    return unit;
  }

  test('many large bags come back in order, and one that is gone is empty', async () => {
    const names = Array.from({ length: 251 }, (_, index) => (index === 170 ? null : `db/${index}`));
    expect((await runHook(unitOn(), 'bags')).value).toEqual(names);
  });

  const text = `'; touch a #' "$(touch b)" \`touch c\` \\n %s $HOME\n}\nü😀`;

  test('a large input stays text', async () => {
    const unit = unitOn();
    await runHook(unit, 'input', text);
    expect(JSON.parse(readFileSync(join(unit, 'input'), 'utf8'))).toEqual({ text: text.repeat(5000) });
  });

  test('an argument stays text', async () => {
    const unit = unitOn();
    await runHook(unit, 'text', text);
    expect(readFileSync(join(unit, 'log'), 'utf8')).toBe(`${text}\n`);
  });

  test("a failure has the tool's exit code and message", async () => {
    const unit = unitOn();
    expect((await runHook(unit, 'failure')).exitCode).toBe(1);
    expect(readFileSync(join(unit, 'log'), 'utf8')).toContain('goal-state exited with 3: ERROR no goal');
  });
});

test('what the last two hooks have read is read ahead, afresh, and not across a write', async () => {
  const unit = newUnit();
  async function run(probe, units) {
    writeFileSync(join(unit, 'units'), `${units}\n`);
    writeFileSync(join(unit, 'asked'), '');
    const { value } = await runHook(unit, probe, `'; touch a #' "$(touch b)"`);
    return [value, readFileSync(join(unit, 'asked'), 'utf8').split('\n').length - 1];
  }
  for (const units of [1, 2, 3]) expect(await run('list', units)).toEqual([[`db/${units}`], 1]);
  expect(await run('listAfterWrite', 4)).toEqual([['db/9'], 2]);
  expect(await run('listAfterWrite', 5)).toEqual([['db/9'], 1]);
  expect(readdirSync(unit).filter((name) => name.length === 1)).toEqual([]);
});

test('meter-status-changed, in which no hook tool works, ends at once', async () => {
  const env = { PATH: freshFolder(), JUJU_DISPATCH_PATH: 'hooks/meter-status-changed', JUJU_UNIT_NAME: 'unit-site-0' };
  const hook = await execa('./dispatch', { cwd: newUnit(), env, extendEnv: false, reject: false });
  expect(hook).toMatchObject({ exitCode: 0, stderr: '' });
});

test('a stack trace in the log names TypeScript lines', async () => {
  const unit = newUnit();
  const source = readFileSync(join(root, 'tests/pack/fixture/src/charm.ts'), 'utf8').split('\n');
  const line = source.findIndex((text) => text.includes('a bug in the charm')) + 1;
  for (let run = 0; run < 2; run++) {
    rmSync(join(unit, 'log'), { force: true });
    expect((await runHook(unit, 'bug')).exitCode).toBe(1);
    const log = readFileSync(join(unit, 'log'), 'utf8');
    expect(log).toContain(`Error: a bug in the charm\n    at Object.bug (src/charm.ts:${line}:`);
    expect(log).toMatch(/charmkit\/lib\/charm\/dispatch\.ts:\d+/);
  }
});

test('under juju debug-code, a hook waits on loopback for a debugger, and stops before the charm runs', async () => {
  const env = { PATH: tools, PROBE: 'template', JUJU_DISPATCH_PATH: 'hooks/config-changed', JUJU_UNIT_NAME: 'site/0' };
  const bounded = { reject: false, timeout: 120_000, killSignal: 'SIGKILL' } as const;
  const debugging = { ...env, JUJU_DEBUG_AT: 'all', NODE_OPTIONS: '--inspect-port=0' };
  const hook = execa('./dispatch', { cwd: newUnit(), env: debugging, extendEnv: false, ...bounded });
  const printed = (child, stream, pattern) =>
    new Promise<RegExpExecArray>((resolve, reject) => {
      let text = '';
      child.on('close', () => reject(new Error(`it ended without ${pattern}:\n${text}`)));
      child[stream].on('data', (chunk) => pattern.test((text += chunk)) && resolve(pattern.exec(text)));
    });
  const [, address] = await printed(hook, 'stderr', /listening on ws:\/\/(127\.0\.0\.1:\d+)\//);
  const client = execa(process.execPath, ['inspect', address], bounded);
  try {
    await printed(client, 'stdout', /break in .*debug\.cjs[^]*debug> /i);
    const answer = printed(client, 'stdout', /'site\/0'/);
    client.stdin.write('exec process.env.JUJU_UNIT_NAME\n');
    await answer;
    const ended = printed(hook, 'stderr', /Waiting for the debugger to disconnect/);
    client.stdin.write('cont\n');
    await ended;
    // Node has one more message to send, and can crash if the debugger leaves just then. An answer comes after it.
    const refused = printed(client, 'stdout', /Cannot find context/);
    client.stdin.write('exec process.pid\n');
    await refused;
    client.stdin.write('.exit\n');
    expect(await hook).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('<c>') });
  } finally {
    for (const child of [client, hook]) child.kill('SIGKILL');
    await Promise.all([client, hook]);
  }
});

test('a failed hook is recorded only on request, privately, and replays on the sources', async () => {
  const unit = newUnit();
  const file = join(unit, 'failed-hook.json');
  await runHook(unit, 'failure');
  writeFileSync(join(unit, 'record-failed-hooks'), '');
  await runHook(unit, 'template');
  expect(existsSync(file)).toBe(false);
  expect((await runHook(unit, 'failure')).exitCode).toBe(1);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  edit(file, RUN, '/run/charmkit');

  const { default: charm } = await import('./fixture/src/charm.js');
  const failing = { ...charm, on: { 'config-changed': ({ tools }) => void tools.goalState() } };
  expect(await replayHook(failing, file)).toEqual({
    result: 'failed',
    error: expect.stringContaining('goal-state exited with 3: ERROR no goal'),
  });
});

test('a hook whose errors are all caught reads no source map', async () => {
  const unit = newUnit();
  writeFileSync(join(unit, 'dist/charm.cjs.map'), 'would not parse');
  expect((await runHook(unit, 'refusal')).value).toContain('TemplateError: template site.json.hbs: title must');
});

test('the code cache is saved ever more rarely, and never outlives its code', async () => {
  const unit = newUnit();
  const cache = join(unit, '.code-cache/charm.cjs');
  await runHook(unit, 'template');
  await runHook(unit, 'template', '', 'update-status');
  async function isSavedAgain(firstDaysAgo, lastDaysAgo, hook = 'update-status') {
    const [first, last] = [firstDaysAgo, lastDaysAgo].map((days) => Date.now() - days * 86_400_000);
    writeFileSync(cache, readFileSync(cache, 'latin1').replace(/ \d+ \d+ /, ` ${first} ${last} `), 'latin1');
    const { ino } = statSync(cache);
    await runHook(unit, 'template', '', hook);
    return statSync(cache).ino !== ino;
  }
  expect([await isSavedAgain(30, 1), await isSavedAgain(2, 1)]).toEqual([false, true]);
  expect(await isSavedAgain(2, 1, 'config-changed')).toBe(false);

  const sameLength = await unpacked({ 'src/charm.ts': (text) => text.replace('<c>', '<d>') });
  cpSync(join(sameLength, 'dist'), join(unit, 'dist'), { recursive: true });
  expect((await runHook(unit, 'template')).value).toContain('<d>');
});

test('a code cache that is cut short, or cannot be written, fails no hook', async () => {
  const unit = newUnit();
  const cache = join(unit, '.code-cache/charm.cjs');
  await runHook(unit, 'template');
  writeFileSync(cache, readFileSync(cache).subarray(0, 5000));
  expect((await runHook(unit, 'template')).value).toContain('<c>');
  expect(statSync(cache).size).toBeGreaterThan(5000);

  rmSync(join(unit, '.code-cache'), { recursive: true });
  writeFileSync(join(unit, '.code-cache'), '');
  expect(await runHook(unit, 'template')).toMatchObject({ exitCode: 0, stderr: '' });
});
