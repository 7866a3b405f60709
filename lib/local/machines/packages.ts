import { packageEntry } from './cache.js';
import { asset, runOnHost } from './system.js';

/** Tells the launched process which packages were fetched for its machines, separated by commas. */
export const PACKAGES_VARIABLE = 'JUJU_LOCAL_PACKAGES';

/** Fills `directory` with what the real apt and dpkg of a new machine start from. */
export async function buildPackages(directory: string, system: string): Promise<void> {
  const names = new Set(process.env[PACKAGES_VARIABLE]?.split(',').filter(Boolean));
  const entries = [...names].flatMap((name) => [name, packageEntry(name).name]);
  await runOnHost(['sh', asset('scripts/build-packages.sh'), directory, system, ...entries]);
}
