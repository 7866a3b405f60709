// The CNI project's standard plugins, which the runtime and most pod networks expect to find.
import { MachineError, type Machine } from 'charmkit';

export const CNI_PLUGINS = '/opt/cni/bin';
export const PLUGINS_PACKAGE = 'containernetworking-plugins';

const PACKAGED = '/usr/lib/cni';
const ESSENTIAL = ['bridge', 'host-local', 'loopback', 'portmap'];
const STAGING = '/var/lib/charmkit-cni-plugins';

export const lacksPlugins = (installed: readonly string[]): boolean =>
  ESSENTIAL.some((name) => !installed.includes(name));

/** They are copies, since a CNI's pod that mounts the directory could not follow links. None is replaced. */
export function installPackagedPlugins(machine: Machine): void {
  const installed = machine.listDirectory(CNI_PLUGINS);
  for (const name of machine.listDirectory(PACKAGED)) {
    if (!installed.includes(name)) machine.copyFile(`${PACKAGED}/${name}`, `${CNI_PLUGINS}/${name}`, 0o755);
  }
}

/**
 * Installs the files at the top of a .tar.gz, each at once, since the runtime may be using the old one. Nothing is
 * installed unless the whole archive can be read. Gives the reason why not.
 */
export async function unpackPlugins(machine: Machine, archive: string): Promise<string | undefined> {
  const said = (stderr: string): string => stderr.trim().split('\n')[0]?.slice(0, 200) || 'it timed out';
  try {
    // An empty file is how an operator takes a resource back.
    if ((await machine.run('test', ['-s', archive])).exitCode !== 0) return undefined;
    machine.remove(STAGING);
    const unpacked = await machine.run('tar', ['-xzf', archive, '--no-same-owner', `--one-top-level=${STAGING}`]);
    if (unpacked.exitCode !== 0) return `it cannot be unpacked (${said(unpacked.stderr)})`;
    const programs = ['-maxdepth', '1', '-type', 'f', '-perm', '-u+x'];
    const found = await machine.run('find', [STAGING, ...programs, '-printf', '%f\\0']);
    const names = found.stdout.split('\0').filter(Boolean);
    if (names.length === 0) return 'it has no program at its top level';
    for (const name of names) machine.copyFile(`${STAGING}/${name}`, `${CNI_PLUGINS}/${name}`, 0o755);
    return undefined;
  } catch (error) {
    if (error instanceof MachineError) return error.message;
    throw error;
  } finally {
    machine.remove(STAGING);
  }
}
