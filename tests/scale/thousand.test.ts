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

// Juju's own joins are four: two on each existing unit, and two on the new one for each of those. The fifth comes from
// the key `creds`, which holds an entry for each worker in a bag that all of them read.
test('adding one worker takes five hooks for each existing one, and a few more in all', () => {
  expect(large.statusWithOneMore).toContain(`applied on ${WORKERS + 1}/${WORKERS + 1} units`);
  expect(large.hooksToAddOne).toBeLessThanOrEqual(5 * WORKERS + 50);
});
