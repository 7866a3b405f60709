// `npm run bench [-- PART...]`. Needs root and an idle machine. It reports a missed target, and does not fail on one.
import { execa } from 'execa';
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { benchCluster } from './cluster.js';
import { secondsOf, type Figure } from './figure.js';
import { benchHooks } from './hooks.js';
import { benchReloader } from './reloader.js';

const CHARMS = ['azure-integrator', 'kubernetes-control-plane', 'kubernetes-worker'].map((name) => `charms/${name}`);
const inProcess = async (...workers) =>
  (await execa('node', ['tests/bench/in-process.js', ...workers.map(String)], { lines: true })).stdout.map((line) =>
    JSON.parse(line),
  );

const parts: Record<string, (folder: string) => Promise<Figure[]>> = {
  hooks: benchHooks,
  async pack(folder) {
    const pack = () => execa('node', ['bin/charmkit.js', 'pack', '--output', folder, ...CHARMS]);
    return [{ name: 'packing the three charms', value: await secondsOf(pack), unit: 's', target: 10 }];
  },
  async story() {
    const [cold, ...later] = (await inProcess(2, 2, 2, 2, 2, 2)).map((run) => run.deploySeconds + run.changeSeconds);
    const median = later.sort((a, b) => a - b)[2];
    return [
      { name: 'the three-charm story in process, the first time', value: cold, unit: 's', target: 1 },
      { name: 'the same again in that process, median', value: median, unit: 's', target: 1 },
    ];
  },
  async scale() {
    const [{ changeSeconds, hooks }] = await inProcess(1000);
    return [
      { name: `a rollout over 1,000 simulated workers (${hooks} hooks)`, value: changeSeconds, unit: 's', target: 60 },
    ];
  },
  cluster: benchCluster,
  reloader: () => benchReloader(),
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts);
const unknown = chosen.find((name) => !Object.hasOwn(parts, name));
if (unknown) throw new Error(`there is no part "${unknown}"; choose from ${Object.keys(parts).join(', ')}`);

console.log(`${cpus().length} x ${cpus()[0].model}, Node ${process.version}`);
for (const name of chosen) {
  const folder = mkdtempSync(`${tmpdir()}/charmkit-bench-`);
  try {
    for (const { name: what, value, unit, target } of await parts[name](folder)) {
      const verdict = target === undefined ? '' : ` (target ${target}: ${value <= target ? 'met' : 'MISSED'})`;
      console.log(`${what}: ${`${Number(value.toPrecision(3))} ${unit}`.trim()}${verdict}`);
    }
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
