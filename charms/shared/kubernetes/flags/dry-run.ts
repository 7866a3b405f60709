import type { CommandResult, MachineReader, Probe } from 'charmkit';
import { listEntries } from './merge.js';
import { commandLine } from './render.js';
import { CHARM, type Component, type Flag } from './types.js';

type Run = (args: string[]) => Promise<CommandResult>;

interface Rejection {
  flag?: Flag;
  reason: string;
}

const TIMEOUT_MS = 15_000;

const operatorOrigins = (flag: Flag): string[] => flag.origins.filter((origin) => origin !== CHARM);

/** The programs print their whole usage around the one line that matters. */
function errorLine({ stderr, stdout, exitCode }: CommandResult): string {
  const lines = `${stderr}\n${stdout}`.split('\n').filter((line) => line.trim() !== '');
  const line = lines.find((each) => /^(Error: |E\d{4} )/.test(each)) ?? lines[0] ?? `exit status ${exitCode}`;
  const logged = /\berr="(.*)"$/.exec(line)?.[1]?.replace(/\\(["\\])/g, '$1');
  return (logged ?? line).replace(/^(Error: |failed to parse kubelet flag: )/, '').slice(0, 300);
}

/** Errors name the flag as `--name`, or as `-v, --v`; those about gates name only the gate. */
function culprit(flags: readonly Flag[], reason: string): Flag | undefined {
  const name = /--([a-z0-9-]+)(?:" flag|$)/.exec(reason)?.[1] ?? (/feature gate/.test(reason) ? 'feature-gates' : '');
  const named = flags.filter((flag) => flag.name === name);
  return named.find((flag) => reason.includes(`"${flag.value}"`)) ?? named[0];
}

/** The kubelet reads its gates after `--version`, and then its config file: one that cannot exist stops it there. */
async function unknownKubeletGate(run: Run, flags: readonly Flag[]): Promise<Rejection | undefined> {
  const flag = flags.find((each) => each.name === 'feature-gates' && operatorOrigins(each).length > 0);
  if (!flag) return undefined;
  const reason = errorLine(await run([...commandLine([flag]), '--config=/dev/null/none']));
  return /feature gate/.test(reason) ? { flag, reason: reason.replace(/^.*flags-based config: /, '') } : undefined;
}

/** The API server checks the names of its plugins only when it starts, but its help lists them. */
async function unknownAdmissionPlugin(run: Run, flags: readonly Flag[]): Promise<Rejection | undefined> {
  const lists = flags.filter(
    (flag) => flag.name.endsWith('able-admission-plugins') && operatorOrigins(flag).length > 0,
  );
  if (lists.length === 0) return undefined;
  const words = new Set((await run(['--help'])).stdout.split(/\W+/));
  if (!words.has('NodeRestriction')) return undefined;
  for (const flag of lists) {
    const unknown = listEntries(flag.value).find((plugin) => !words.has(plugin));
    if (unknown) return { flag, reason: `unknown admission plugin ${unknown}` };
  }
  return undefined;
}

async function findRejection(component: Component, run: Run, flags: readonly Flag[]): Promise<Rejection | undefined> {
  const result = await run([...commandLine(flags), '--version']);
  // A binary that is missing or slow says nothing about the flags. If they are bad, the turn is rolled back.
  if (result.ended !== 'exited') return undefined;
  if (result.exitCode !== 0) {
    const reason = errorLine(result);
    return { flag: culprit(flags, reason), reason };
  }
  if (component === 'kubelet') return unknownKubeletGate(run, flags);
  return component === 'kube-apiserver' ? unknownAdmissionPlugin(run, flags) : undefined;
}

/** Tries the flags on the component's binary, which starts nothing. `binary` names another than the installed one. */
export function flagCheck(
  component: Component,
  flags: readonly Flag[],
  binary: string = `/snap/${component}/current/${component}`,
): (machine: Pick<MachineReader, 'run'>) => ReturnType<Probe> {
  return async (machine) => {
    const run: Run = (args) => machine.run(binary, args, { timeoutMs: TIMEOUT_MS });
    const rejection = await findRejection(component, run, flags);
    if (!rejection) return undefined;
    const { flag, reason } = rejection;
    const version = /\d+\.\d+\.\d+/.exec((await run(['--version'])).stdout)?.[0];
    const program = version ? `${component} ${version}` : component;
    const options = [...new Set((flag ? [flag] : flags).flatMap(operatorOrigins))].join(' or ');
    if (!options) return `${program} rejects the charm's own flags (${reason}); choose another channel`;
    if (!flag) return `${program} rejects its flags (${reason}); correct ${options}`;
    return `${options} has --${flag.name}, but ${program} rejects it (${reason}); correct it or take it out`;
  };
}
