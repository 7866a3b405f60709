import {
  constants,
  copyFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { type CharmRevision, hookTools, type StorageInfo } from '../../model/index.js';
import { installCharm } from '../charms/install.js';
import { unitTag } from '../debug-log.js';
import type { LocalMachine, MachineFile } from '../machines/index.js';
import { JUJU_BINARY_VERSION } from '../version.js';

const ROOT = '/var/lib/juju';
const CLIENT = readFileSync(new URL('../guest/jujuc', import.meta.url), 'utf8');
/** The name under which the client tells the daemon that `jujud machine` has started. */
export const AGENT_STARTED = 'jujud-started';
const JUJUD = `#!/bin/sh
[ "$1" != machine ] || exec "\${0%/*}/${AGENT_STARTED}" "$(ip -json address)"
[ "$1" = version ] || { echo 'ERROR this jujud only knows "machine" and "version"' >&2; exit 2; }
echo ${JUJU_BINARY_VERSION}
`;

const CODENAMES: Record<string, string> = { '20.04': 'focal', '22.04': 'jammy', '24.04': 'noble', '26.04': 'resolute' };

/** A machine reports its Ubuntu base and not the host's system, because charmhelpers refuses to load on Debian. */
function releaseFiles(base: string): Record<string, MachineFile> {
  const [, version] = /^ubuntu@(\d\d\.\d\d)$/.exec(base) ?? [];
  if (version === undefined) return {};
  const [codename = '', name] = [CODENAMES[version], `"Ubuntu ${version} (juju-local)"`];
  const os = `NAME="Ubuntu"\nPRETTY_NAME=${name}\nID=ubuntu\nID_LIKE=debian\nVERSION_ID="${version}"\nVERSION_CODENAME=${codename}\n`;
  const lsb = `DISTRIB_ID=Ubuntu\nDISTRIB_RELEASE=${version}\nDISTRIB_CODENAME=${codename}\nDISTRIB_DESCRIPTION=${name}\n`;
  return { '/etc/os-release': { content: os }, '/etc/lsb-release': { content: lsb } };
}

/**
 * This service stands in for `jujud`, so that it can be restarted. It only tells the controller that it has started.
 */
function agentService(id: string): string {
  const start = `ExecStart=${ROOT}/tools/machine-${id}/jujud machine`;
  return `[Unit]\nDescription=juju agent for machine-${id}\n\n[Service]\nType=oneshot\nRemainAfterExit=yes\n${start}\n`;
}

/** Written before the first boot, because /usr cannot be written from outside afterwards. */
export function bootFiles(id: string, base: string): Record<string, MachineFile> {
  return {
    '/usr/bin/juju-exec': { content: CLIENT, mode: 0o755 },
    [`/etc/systemd/system/jujud-machine-${id}.service`]: { content: agentService(id) },
    ...releaseFiles(base),
  };
}

function move(from: string, to: string): void {
  if (!existsSync(from)) return;
  mkdirSync(dirname(to), { recursive: true });
  renameSync(from, to);
}

/** Juju's files on one machine. */
export class Guest {
  readonly #installed = new Map<string, CharmRevision>();

  constructor(
    readonly id: string,
    readonly machine: LocalMachine,
    readonly charmStore: string,
  ) {
    const tools = this.#path(`tools/machine-${id}`);
    mkdirSync(tools, { recursive: true });
    writeFileSync(join(tools, 'jujuc'), CLIENT, { mode: 0o755 });
    writeFileSync(join(tools, 'jujud'), JUJUD, { mode: 0o755 });
    for (const tool of [...hookTools, AGENT_STARTED]) symlinkSync('jujuc', join(tools, tool));
  }

  get socket(): string {
    return this.#path('agent.socket');
  }

  /** Brings a unit's directories to this revision of its charm. */
  prepareUnit(unit: string, charm: CharmRevision): void {
    const previous = this.#installed.get(unit);
    if (previous?.ref === charm.ref && previous.revision === charm.revision) return;
    const tag = unitTag(unit);
    if (!previous) {
      this.removeUnit(unit);
      mkdirSync(this.#path(`agents/${tag}`), { recursive: true });
      symlinkSync('../../agent.socket', this.#path(`agents/${tag}/agent.socket`));
      symlinkSync(`machine-${this.id}`, this.#path(`tools/${tag}`));
    }
    const stored = ({ ref }: CharmRevision): string => join(this.charmStore, ref);
    installCharm(this.#path(`agents/${tag}/charm`), charm.revision, stored(charm), previous && stored(previous));
    this.#installed.set(unit, charm);
  }

  download(resource: string, path: string): void {
    const target = this.machine.hostPath(path);
    mkdirSync(dirname(target), { recursive: true });
    copyFileSync(join(this.charmStore, resource), target, constants.COPYFILE_FICLONE);
  }

  /** Storage is a plain directory. As under a mount, what was there is out of sight meanwhile. */
  mount({ id, location }: StorageInfo): void {
    const directory = this.machine.hostPath(posix.resolve('/', location));
    move(directory, this.#path(`storage/.covered/${id}`));
    mkdirSync(directory, { recursive: true });
  }

  unmount({ id, location }: StorageInfo): void {
    const directory = this.machine.hostPath(posix.resolve('/', location));
    move(directory, this.#path(`storage/.detached/${id}`));
    move(this.#path(`storage/.covered/${id}`), directory);
  }

  hasCharmFile(unit: string, path: string): boolean {
    return existsSync(this.#path(`agents/${unitTag(unit)}/charm/${path}`));
  }

  removeUnit(unit: string): void {
    this.#installed.delete(unit);
    for (const folder of ['agents', 'tools'])
      rmSync(this.#path(`${folder}/${unitTag(unit)}`), { recursive: true, force: true });
  }

  #path(path: string): string {
    return this.machine.hostPath(`${ROOT}/${path}`);
  }
}
