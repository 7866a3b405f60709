import { parsePackage } from '../../plan/plan.js';
import { DOWNLOAD, mustRun, runCommand } from './command.js';
import { files } from './files.js';

const POLICY_PATH = '/usr/sbin/policy-rc.d';
const START_NOTHING =
  '#!/bin/sh\n# Keeps packages from starting their services while a charm installs them.\nexit 101\n';

async function packageVersion(name: string): Promise<string | undefined> {
  const { stdout } = await runCommand('dpkg-query', ['-W', '-f=${Status} ${Version}', name]);
  return /ok installed (\S+)/.exec(stdout)?.[1];
}

async function aptInstall(texts: readonly string[]): Promise<void> {
  if (files.fileMode(POLICY_PATH) === undefined) files.writeFile(POLICY_PATH, START_NOTHING, 0o755);
  // An unreachable third-party source fails the update, and need not fail the install.
  await runCommand('apt-get', ['update'], DOWNLOAD);
  const options = ['-oDPkg::Lock::Timeout=120', '-oDPkg::Options::=--force-confold'];
  if (texts.some((text) => parsePackage(text).version))
    options.push('--allow-downgrades', '--allow-change-held-packages');
  const install = (): Promise<string> => mustRun('apt-get', ['install', '-y', ...options, ...texts], DOWNLOAD);
  await install().catch(async (error: unknown) => {
    if (!String(error).includes('dpkg was interrupted')) throw error;
    await mustRun('dpkg', ['--force-confold', '--configure', '-a'], DOWNLOAD);
    await install();
  });
}

async function installPackages(texts: readonly string[]): Promise<void> {
  const missing: string[] = [];
  const pinned: string[] = [];
  for (const text of texts) {
    const { name, version } = parsePackage(text);
    const installed = await packageVersion(name);
    if (installed === undefined || installed !== (version ?? installed)) missing.push(text);
    if (version) pinned.push(name);
  }
  try {
    if (missing.length > 0) await aptInstall(missing);
  } finally {
    if (files.readFile(POLICY_PATH) === START_NOTHING) files.remove(POLICY_PATH);
  }
  // An unattended upgrade would move the version, and restart the service outside any turn.
  if (pinned.length > 0) await mustRun('apt-mark', ['hold', ...pinned]);
}

export const packages = { packageVersion, installPackages };
