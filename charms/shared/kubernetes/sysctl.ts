import { isStop, refuse, type Machine, type MachineReader, type Stop } from 'charmkit';
import { readConfigMap } from './extra-config.js';
import { PATHS } from './paths.js';
import { machineRecord } from './records.js';

export type Sysctl = Readonly<Record<string, string>>;

const OPTION = 'sysctl';
const MAX_KEYS = 200;
const KEY = /^[a-z]+([./][\w-]+)+$/;

const DEFAULTS: Sysctl = {
  'net.ipv4.conf.all.forwarding': '1',
  'net.ipv4.conf.all.rp_filter': '1',
  'net.ipv4.neigh.default.gc_thresh1': '128',
  'net.ipv4.neigh.default.gc_thresh2': '28672',
  'net.ipv4.neigh.default.gc_thresh3': '32768',
  'net.ipv6.neigh.default.gc_thresh1': '128',
  'net.ipv6.neigh.default.gc_thresh2': '28672',
  'net.ipv6.neigh.default.gc_thresh3': '32768',
  'fs.inotify.max_user_instances': '8192',
  'fs.inotify.max_user_watches': '1048576',
  'kernel.panic': '10',
  'kernel.panic_on_oops': '1',
  'vm.overcommit_memory': '1',
};

export const DEFAULT_SYSCTL_TEXT = `{${Object.entries(DEFAULTS)
  .map(([key, value]) => `${key}: ${value}`)
  .join(', ')}}`;

/** Set whatever the option says: left out, they would stop the Node at its next reboot. */
const ALWAYS: Sysctl = {
  'net.ipv4.conf.all.forwarding': '1',
  'kernel.panic': '10',
  'kernel.panic_on_oops': '1',
  'vm.overcommit_memory': '1',
};
const DEMANDED = new Map(
  Object.entries({
    ...ALWAYS,
    'net.ipv4.ip_forward': '1',
    'vm.panic_on_oom': '0',
    'kernel.keys.root_maxkeys': '1000000',
    'kernel.keys.root_maxbytes': '25000000',
  }),
);

function readEntry(key: string, given: unknown): string | Stop {
  const refusal = (rule: string, remedy: string): Stop =>
    refuse({ option: OPTION, value: { [key]: given }, rule, remedy });
  if (!KEY.test(key))
    return refusal('a key is the whole name of a kernel parameter', 'write one such as vm.swappiness');
  const isScalar = typeof given === 'string' || Number.isSafeInteger(given);
  const value = String(given).trim();
  if (!isScalar || !/^[\x20-\x7e\t]{1,1024}$/.test(value)) {
    return refusal('a value is a whole number or one line of text', 'put text and very large numbers in quotes');
  }
  const demanded = DEMANDED.get(key.replaceAll('/', '.')) ?? value;
  if (value === demanded) return value;
  return refusal(`${key.startsWith('net') ? 'pods need' : 'the kubelet needs'} it to be ${demanded}`, 'take it out');
}

export function readSysctl(text: string): { parameters: Sysctl } | Stop {
  // This spares an idle hook the loading of a YAML parser.
  if (text === DEFAULT_SYSCTL_TEXT) return { parameters: DEFAULTS };
  const read = readConfigMap(OPTION, text, '{kernel.pid_max: 4194303}');
  if (isStop(read)) return read;
  const entries = Object.entries(read.map);
  if (entries.length > MAX_KEYS) {
    return refuse({ option: OPTION, rule: `it has more than ${MAX_KEYS} keys`, remedy: 'put some in /etc/sysctl.d' });
  }
  const parameters = { ...ALWAYS };
  for (const [key, given] of entries) {
    const value = readEntry(key, given);
    if (isStop(value)) return value;
    parameters[key] = value;
  }
  return { parameters };
}

export function sysctlText(sysctl: Sysctl): string {
  const lines = Object.entries(sysctl).map(([key, value]) => `${key} = ${value}\n`);
  return lines.sort().join('');
}

/** Those that the operator chose. Only they are tried: a container may not set most of the defaults. */
export function chosenKeys(sysctl: Sysctl): string[] {
  return Object.keys(sysctl)
    .filter((key) => sysctl[key] !== DEFAULTS[key])
    .sort();
}

/** These appear with a kernel module, which the kubelet's or kube-proxy's first start loads. */
const FROM_MODULES = /^net.(bridge|netfilter|nf_conntrack_max|ipv4.vs)\b/;

export async function unknownParameter(machine: MachineReader, sysctl: Sysctl): Promise<string | undefined> {
  for (const key of chosenKeys(sysctl).filter((each) => !FROM_MODULES.test(each))) {
    const { stderr } = await machine.run('sysctl', ['-n', key]);
    if (!stderr.includes('cannot stat')) continue;
    return `${OPTION} has ${key}, but this machine's kernel has no such parameter; correct it or take it out`;
  }
  return undefined;
}

/**
 * Sets the parameters once more, to see whether the kernel rejects one. The service sets them as it starts, but ignores
 * a failure.
 */
export async function rejectedKey(
  machine: Machine,
  sysctl: Sysctl,
): Promise<{ key: string; said: string } | undefined> {
  for (const key of chosenKeys(sysctl)) {
    const { ended, exitCode, stderr } = await machine.run('sysctl', ['-w', `${key}=${sysctl[key]}`]);
    if (ended !== 'exited' || (exitCode === 0 && stderr === '')) continue;
    return { key, said: stderr.trim().split('\n')[0] ?? '' };
  }
  return undefined;
}

export async function rejectedParameter(machine: Machine, sysctl: Sysctl): Promise<string | undefined> {
  const found = await rejectedKey(machine, sysctl);
  return found && `the kernel rejects ${found.key}=${sysctl[found.key]} from the ${OPTION} option (${found.said})`;
}

/** What each chosen parameter was before the charm set it. */
const originals = machineRecord<Record<string, string>>('sysctl');

function writtenKeys(machine: MachineReader): Set<string> {
  return new Set(machine.readFile(PATHS.sysctl)?.match(/^[^\s=]+/gm));
}

export async function noteOriginals(machine: Machine, keys: readonly string[]): Promise<void> {
  const known = originals.read(machine) ?? {};
  const written = writtenKeys(machine);
  for (const key of keys.filter((each) => !(written.has(each) && each in known))) {
    const { exitCode, stdout } = await machine.run('sysctl', ['-n', key]);
    if (exitCode === 0) known[key] = stdout.trim();
  }
  originals.write(machine, known);
}

/** A parameter that leaves the file keeps its value until a reboot, unless it is set back. */
export async function restoreOriginals(machine: Machine, keys: readonly string[]): Promise<void> {
  const known = originals.read(machine) ?? {};
  const written = writtenKeys(machine);
  for (const key of keys.filter((each) => !written.has(each) && each in known)) {
    await machine.run('sysctl', ['-w', `${key}=${known[key]}`]);
  }
}
