// `--version` exits before a config file is read. These runs go further, and are made to stop before they do anything.
import type { CommandResult, Machine, Probe } from 'charmkit';
import { commandLine, flagCheck, flagValue, type Component, type Flag } from '../flags/index.js';
import { CHARM } from '../flags/types.js';
import { leavesOf, mergeLayers, operatorLayers, type ConfigLayer, type LayeredConfig } from './layers.js';

const TIMEOUT_MS = 15_000;
const NO_FILE = '/dev/null/none';

const STOP_EARLY_FLAGS: Partial<Record<Component, string[]>> = {
  // These flags stop a trial run early. The kubelet fails to load the client CA right after it has validated its
  // config, and the other paths keep it from generating a certificate first.
  kubelet: ['tls-cert-file', 'tls-private-key-file', 'client-ca-file', 'kubeconfig'].map(
    (name) => `--${name}=${NO_FILE}`,
  ),
  'kube-proxy': ['--write-config-to=/dev/null'],
};

const PREAMBLE =
  /^(failed (to load kubelet config.*failed to decode|to validate kubelet configuration, error|to construct kubelet dependencies|to set feature gates[^:]*|to merge global.*error|complete(: failed to decode)?|validate)): /;

/** The programs log as text or as JSON, and the kubelet panics on some gates. */
function failureOf({ exitCode, stderr }: CommandResult): string | undefined {
  const [, logged, panic] = /"command failed"(?: err=|,"err":)"(.*)"|^panic: (.*)/m.exec(stderr) ?? [];
  const said = logged?.replace(/\\(["\\])/g, '$1') ?? panic;
  if (exitCode === 0 || said === undefined || said.includes(NO_FILE)) return undefined;
  return said
    .replace(PREAMBLE, '')
    .replace(/invalid configuration: |, path: &TypeMeta.*/g, '')
    .slice(0, 300);
}

/** The program only logs a key that it does not know, and carries on. */
function unknownKeys({ stderr }: CommandResult): string[] {
  return [...stderr.matchAll(/unknown field \\"(.*?)\\"/g)].map(([, key = '']) => key);
}

/** The options that set a key which the text mentions. */
function mentioned(layers: readonly ConfigLayer[], text: string): string[] {
  const words = new Set(text.toLowerCase().split(/\W+/));
  const isNamed = ({ values }: ConfigLayer): boolean =>
    leavesOf(values).some(([path]) => path.some((key) => words.has(key.toLowerCase())));
  return layers.filter(isNamed).map(({ origin }) => origin);
}

async function runOn(machine: Machine, binary: string, args: string[], config?: string): Promise<CommandResult> {
  if (config === undefined) return machine.run(binary, args, { timeoutMs: TIMEOUT_MS });
  const path = '/run/charmkit-trial-config.json';
  machine.writeFile(path, config, 0o600);
  try {
    return await machine.run(binary, [...args, `--config=${path}`], { timeoutMs: TIMEOUT_MS });
  } finally {
    machine.remove(path);
  }
}

function configCheck(component: Component, flags: readonly Flag[], config: LayeredConfig, binary: string): Probe {
  const layers = operatorLayers(config.layers);
  const origins = layers.map(({ origin }) => origin);
  const chosen = flags.filter((flag) => flag.origins.some((origin) => origin !== CHARM));
  const flagOrigins = (some: Flag[]): string[] => some.flatMap((flag) => flag.origins).filter((each) => each !== CHARM);
  const isRead = flagValue(flags, 'config') === config.path;
  const either = (options: string[]): string => [...new Set(options)].join(' or ');

  return async (machine) => {
    const stopEarly = STOP_EARLY_FLAGS[component];
    if (!stopEarly || layers.length + chosen.length === 0) return undefined;
    if (!isRead && layers.length > 0) {
      return `${either(origins)} would be ignored, since ${component} is not given ${config.path}; reset it, or take config out of the extra flags`;
    }
    const text = isRead ? JSON.stringify(mergeLayers(config.layers)) : undefined;
    const result = await runOn(machine, binary, [...commandLine(flags), ...stopEarly], text);
    if (result.ended !== 'exited') return undefined;
    const [unknown] = layers.length > 0 ? unknownKeys(result) : [];
    const reason = failureOf(result);
    if (unknown === undefined && reason === undefined) return undefined;

    const version = /\d+\.\d+\.\d+/.exec((await machine.run(binary, ['--version'])).stdout)?.[0];
    const program = version ? `${component} ${version}` : component;
    if (unknown !== undefined) {
      const named = mentioned(layers, unknown.split('.').at(-1) ?? '');
      return `${either(named.length > 0 ? named : origins)} has ${unknown}, but ${program} has no such key and would ignore it; correct it or take it out`;
    }
    const namedFlags = flagOrigins(chosen.filter(({ name }) => new RegExp(`--${name}(?![\\w-])`).test(reason ?? '')));
    const named = namedFlags.length > 0 ? namedFlags : mentioned(layers, reason ?? '');
    const options = either(named.length > 0 ? named : [...origins, ...flagOrigins(chosen)]);
    return `${options} is refused: ${program} rejects it (${reason}); correct it or take it out`;
  };
}

/** Tries a program's flags, and then its config file. `binary` names another than the installed one. */
export function programCheck(
  component: Component,
  flags: readonly Flag[],
  config: LayeredConfig | undefined,
  binary: string = `/snap/${component}/current/${component}`,
): Probe {
  return async (machine) =>
    (await flagCheck(component, flags, binary)(machine)) ??
    (config && configCheck(component, flags, config, binary)(machine));
}
