import type { Machine, ManagedMachine } from '../../plan/machine.js';
import { accounts } from './accounts.js';
import { archives } from './archives.js';
import { monotonic } from './clock.js';
import { DOWNLOAD, mustRun, runCommand } from './command.js';
import { files } from './files.js';
import { sendRequest } from './http.js';
import { packages } from './packages.js';
import { wakeAfter } from './wake-up.js';

const NEEDRESTART = '/etc/needrestart/conf.d';
const needrestartPath = (service: string): string => `${NEEDRESTART}/charmkit-${service}.conf`;

/** After an unattended upgrade of a library, Ubuntu would restart the service on every unit, outside any turn. */
function exemptFromNeedrestart(service: string): void {
  if (files.fileMode(NEEDRESTART) === undefined || files.fileMode(needrestartPath(service)) !== undefined) return;
  const pattern = `^${service.replace(/\W/g, '\\$&')}\\.service$`;
  files.writeFile(needrestartPath(service), `$nrconf{override_rc}{qr(${pattern})} = 0;\n`, 0o644);
}

async function snap(name: string): ReturnType<Machine['snap']> {
  const { exitCode, stdout } = await runCommand('snap', ['list', name]);
  const [, version, , channel] = stdout.trim().split('\n')[1]?.split(/\s+/) ?? [];
  if (exitCode !== 0 || !version || !channel) return undefined;
  // The list cuts a branch short, as in 1.34/stable/…. The escape keeps the packed code in one byte a character.
  if (!/\u2026$/.test(channel)) return { version, channel };
  const tracking = /^tracking:\s*(\S+)/m.exec((await runCommand('snap', ['info', name])).stdout);
  return { version, channel: tracking?.[1] ?? channel };
}

/** The machine that this process runs on. */
export const ubuntuMachine: ManagedMachine = {
  ...files,
  ...accounts,
  ...archives,
  ...packages,
  run: runCommand,
  request: sendRequest,
  snap,
  wakeAfter,
  monotonic,
  now: () => Date.now(),
  sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
  hostname: () => files.readFile('/proc/sys/kernel/hostname')?.trim() ?? 'localhost',

  environment(name) {
    const lines = files.readFile('/etc/environment')?.split('\n') ?? [];
    const line = lines
      .map((each) => each.trim().replace(/^export\s+/, ''))
      .findLast((each) => each.startsWith(`${name}=`));
    return line?.slice(name.length + 1).replace(/^(["'])(.*)\1$/, '$2');
  },

  async serviceState(service) {
    const shown = await mustRun('systemctl', [
      'show',
      '--property=ActiveState,SubState,InvocationID',
      `${service}.service`,
    ]);
    return {
      running: /^(ActiveState=(active|reloading)|SubState=start(-post)?)$/m.test(shown),
      starting: /^SubState=start-pre$/m.test(shown) || undefined,
      invocation: /^InvocationID=(.*)$/m.exec(shown)?.[1] ?? '',
    };
  },

  async serviceLog(service, since) {
    const from = `--since=@${Math.floor(since / 1000)}`;
    const { stdout } = await runCommand('journalctl', [
      `_SYSTEMD_UNIT=${service}.service`,
      from,
      '--lines=400',
      '--output=cat',
      '--quiet',
    ]);
    return stdout.split('\n');
  },

  async reloadServices() {
    await mustRun('systemctl', ['daemon-reload']);
  },

  async restartService(service) {
    exemptFromNeedrestart(service);
    await mustRun('systemctl', ['enable', '--no-reload', '--quiet', `${service}.service`]);
    await runCommand('systemctl', ['reset-failed', `${service}.service`]);
    await mustRun('systemctl', ['restart', '--no-block', `${service}.service`]);
  },

  async reloadService(service) {
    const { exitCode, ended, stderr } = await runCommand('systemctl', ['reload', `${service}.service`]);
    return exitCode === 0 ? undefined : `it did not reload: ${stderr.trim().split('\n')[0] || ended}`;
  },

  async stopService(service) {
    files.remove(needrestartPath(service));
    await runCommand('systemctl', ['disable', '--no-reload', '--quiet', `${service}.service`]);
    await runCommand('systemctl', ['stop', `${service}.service`], { timeoutMs: 15_000 });
  },

  async installSnap(name, channel, classic, start) {
    const installed = await snap(name);
    if (installed?.channel !== channel) {
      // snapd would otherwise refuse a refresh while somebody runs one of the snap's commands.
      const verb = installed ? ['refresh', '--ignore-running'] : ['install'];
      await mustRun('snap', [...verb, name, `--channel=${channel}`, ...(classic ? ['--classic'] : [])], DOWNLOAD);
    }
    // This fails for a snap that has no daemon.
    if (!installed && start === 'when-planned') await runCommand('snap', ['stop', '--disable', name]);
    await mustRun('snap', ['refresh', '--hold', name]);
  },

  async snapOption(name, key) {
    const { exitCode, stdout } = await runCommand('snap', ['get', '-d', name, key]);
    const value = exitCode === 0 ? (JSON.parse(stdout) as Record<string, unknown>)[key] : undefined;
    return value === undefined || typeof value === 'string' ? value : JSON.stringify(value);
  },

  async setSnapOption(name, key, value) {
    // Without -t, snapd would take a value such as 10 or true for a number or a boolean.
    await mustRun(
      'snap',
      value === undefined ? ['unset', name, key] : ['set', '-t', name, `${key}=${JSON.stringify(value)}`],
    );
  },
};
