import { beforeAll, expect, test } from '@jest/globals';
import { execa } from 'execa';

const WORKERS = Number(process.env.WORKERS ?? 1000);

async function changeSubnet(workers) {
  const { stdout } = await execa(process.execPath, ['tests/bench/in-process.js', String(workers)]);
  process.stdout.write(`${workers} workers: ${stdout}\n`);
  return JSON.parse(stdout);
}

let small, large;
beforeAll(async () => {
  [small, large] = await Promise.all([changeSubnet(WORKERS / 10), changeSubnet(WORKERS)]);
}, 1_800_000);

test('the change reaches the kubelet of every worker, with one restart', () => {
  expect(large.status).toContain(`applied on ${WORKERS + 3}/${WORKERS + 3} units`);
  expect(large.movedWithOneRestart).toBe(WORKERS);
});

test('it takes at most 20 hooks for each worker, counting those of all three charms', () => {
  expect(large.hooks / WORKERS).toBeLessThanOrEqual(20);
});

test('ten times the workers cost at most twelve times the hook-tool calls', () => {
  expect(large.toolCalls / small.toolCalls).toBeLessThanOrEqual(12);
});
