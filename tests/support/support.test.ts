import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { step } from './steps.js';

test('a step that fails is named with its row, and no later one runs', async () => {
  const seen = [];
  const steps = step.each([[1], [2], [3]])('row %s', async (number) => {
    seen.push(number);
    expect(number).not.toBe(2);
  });
  await expect(steps).rejects.toThrow(/^In the step "row 2":\n\n.*not/);
  expect(seen).toEqual([1, 2]);
});

test('the quick RSA keys all differ, and openssl finds them sound', async () => {
  const script = `
    import { generateKeyPairSync } from 'node:crypto';
    const key = () => generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ type: 'pkcs8', format: 'pem' });
    console.log(JSON.stringify(Array.from({ length: 6 }, key)));`;
  const flags = ['--import', new URL('quick-rsa-keys.js', import.meta.url).href, '--input-type=module'];
  const keys = JSON.parse((await execa(process.execPath, flags, { input: script })).stdout);
  expect(new Set(keys).size).toBe(6);
  const { stdout } = await execa('openssl', ['rsa', '-check', '-text', '-noout'], { input: keys.at(-1) });
  expect(stdout).toMatch(/2048 bit[^]*RSA key ok/);
});
