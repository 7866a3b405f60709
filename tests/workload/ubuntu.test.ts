import { afterAll, describe, expect, test } from '@jest/globals';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { ubuntuMachine as machine } from '../../lib/workload/ubuntu/machine.js';

const directory = mkdtempSync(`${tmpdir()}/charmkit-test-`);
afterAll(() => rmSync(directory, { recursive: true }));

describe('files', () => {
  test('a write replaces content and mode, and leaves no draft', () => {
    machine.writeFile(`${directory}/a/b.conf`, 'one', 0o644);
    machine.writeFile(`${directory}/a/b.conf`, 'two', 0o600);
    expect(machine.readFile(`${directory}/a/b.conf`)).toBe('two');
    expect(machine.fileMode(`${directory}/a/b.conf`)).toBe(0o600);
    expect(machine.listDirectory(`${directory}/a`)).toEqual(['b.conf']);
  });

  test('a failed copy keeps the old file and names the path', () => {
    machine.writeFile(`${directory}/c/kept`, 'old', 0o644);
    expect(() => machine.copyFile(`${directory}/absent`, `${directory}/c/kept`, 0o644)).toThrow(
      /cannot change .*kept: ENOENT/,
    );
    expect(machine.readFile(`${directory}/c/kept`)).toBe('old');
    expect(machine.listDirectory(`${directory}/c`)).toEqual(['kept']);
  });
});

describe('commands', () => {
  const node = (script, options) => machine.run(process.execPath, ['-e', script], options);

  test('each way of ending is a value', async () => {
    const forever = 'console.error("loaded"); setInterval(() => {}, 1000)';
    expect(await node('process.stdin.pipe(process.stdout); process.exitCode = 3', { input: 'a\n' })).toMatchObject({
      ended: 'exited',
      exitCode: 3,
      stdout: 'a\n',
    });
    expect(await node(forever, { until: /loaded/ })).toMatchObject({ ended: 'matched', stderr: 'loaded\n' });
    expect(await node(forever, { timeoutMs: 100 })).toMatchObject({ ended: 'timed-out' });
    expect(await machine.run(`${directory}/absent`, [])).toMatchObject({ ended: 'missing' });
  });
});

test('a request gives the answer, or status 0 and the reason', async () => {
  const server = createServer(
    (request, response) => request.url === '/' && request.pipe(response.writeHead(201, { 'X-A': 'b' })),
  );
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const url = `http://127.0.0.1:${server.address().port}/`;
  expect(await machine.request({ url, method: 'PUT', body: 'é' })).toMatchObject({
    status: 201,
    body: 'é',
    headers: { 'x-a': 'b' },
  });
  expect(await machine.request({ url: `${url}hang`, timeoutMs: 100 })).toMatchObject({
    status: 0,
    body: 'no answer in 0.1 s',
  });
  await new Promise((resolve) => server.close(resolve));
  expect(await machine.request({ url })).toMatchObject({ status: 0, body: expect.stringContaining('ECONNREFUSED') });
});
