import { blocked, isStop, type EffectContext, type PlanInput, type Step, type Stop } from 'charmkit';
import { programCheck } from '../../kubernetes/config/trial.js';
import type { Component } from '../../kubernetes/flags/index.js';
import { DOWNLOAD, failureOf, fetchTrials, removeTrials, trialBinary } from '../../kubernetes/upgrade/trial.js';
import type { Part } from '../parts.js';
import type { NodeFacts, NodeSettings } from '../settings.js';
import type { Upgradable } from './declaration.js';
import { isUpgrading } from './settings.js';

export type UpgradeInput = Pick<
  PlanInput<unknown, NodeFacts, NodeSettings>,
  'unit' | 'preview' | 'settings' | 'applied' | 'facts'
>;
type UpgradeStep = Step<Upgradable>;

/** Stands for the patch release among each daemon's inputs. */
const RELEASE_FILE = '/var/lib/charmkit-kubernetes/patch-release';

export const changesMinor = ({ settings, applied }: UpgradeInput): boolean =>
  settings.channel.minor !== applied.channel.minor;

export const changesRelease = (input: UpgradeInput): boolean =>
  changesMinor(input) || input.settings.patchRelease !== input.applied.patchRelease;

export const componentsOf = <D>({ flags = {} }: Part<D>): Component[] => Object.keys(flags) as Component[];

/** What stands between the option and this unit's version, if anything does. */
function reminder(
  { unit, settings, facts }: UpgradeInput,
  leap: (from: number, to: number) => string | undefined,
): string[] {
  const { wanted, approval } = facts.upgrade;
  const { minor } = settings.channel;
  if (isStop(wanted) || [minor, approval?.minor].includes(wanted.minor) || !facts.host.hasKubelet) return [];
  const upgrade = `this unit runs 1.${minor}; upgrade with: juju run ${unit.application}/leader upgrade`;
  return [`channel is ${wanted.name}, but ${leap(minor, wanted.minor) ?? upgrade}`];
}

async function refresh({ machine }: EffectContext<unknown>, snaps: readonly string[]): Promise<Stop | void> {
  for (const name of snaps) {
    const failure = failureOf(await machine.run('snap', ['refresh', name, '--ignore-running'], DOWNLOAD));
    if (failure) return blocked(`cannot refresh the snap ${name}: ${failure}`);
  }
}

function releaseSteps<D>(input: UpgradeInput, part: Part<D>): UpgradeStep[] {
  const { channel, patchRelease } = input.settings;
  const components = componentsOf(part);
  const snaps = [...new Set(part.snaps?.map(({ name }) => name))];
  const fetch: UpgradeStep = {
    name: 'fetch-release',
    inputs: [channel.name, patchRelease, components, input.facts.upgrade.hasTrials],
    when: 'ahead',
    run: ({ machine }) => fetchTrials(machine, components, channel.name),
  };
  // A new channel is an input, which the turn itself writes and can take back.
  if (channel.name !== input.applied.channel.name) return [fetch];
  return [fetch, { name: 'refresh-snaps', inputs: null, when: 'turn-start', run: (each) => refresh(each, snaps) }];
}

function tidyingSteps({ unit, applied, facts }: UpgradeInput): UpgradeStep[] {
  const { wanted, approval, hasTrials } = facts.upgrade;
  const steps: UpgradeStep[] = [];
  const pending = isUpgrading(facts, applied) || (approval && approval.patchRelease !== applied.patchRelease);
  if (hasTrials && !pending) {
    steps.push({ name: 'remove-trials', inputs: null, run: async ({ machine }) => removeTrials(machine) });
  }
  if (unit.leader && approval && !isStop(wanted) && wanted.minor !== approval.minor) {
    const run: UpgradeStep['run'] = async ({ setAppState }) => void setAppState({ upgrade: undefined });
    steps.push({ name: 'withdraw-upgrade', inputs: approval, run });
  }
  return steps;
}

/** Adds to a charm's whole plan. In the plan of an upgrade, flags are tried on the new programs. */
export function withUpgrade<D extends Upgradable>(
  input: UpgradeInput,
  part: Part<D>,
  leap: (from: number, to: number) => string | undefined = () => undefined,
): Part<D> {
  const { channel, patchRelease } = input.settings;
  const upgrading = changesRelease(input);
  const services = part.services?.map((service) => {
    const component = service.snap as Component;
    const flags = part.flags?.[component];
    if (!flags) return service;
    const check = upgrading
      ? programCheck(component, flags, part.configs?.[component], trialBinary(component, channel.name))
      : service.check;
    return { ...service, check, files: [...(service.files ?? []), RELEASE_FILE] };
  });
  const own = [...(upgrading ? releaseSteps(input, part) : []), ...tidyingSteps(input)] as unknown as Step<D>[];
  // In a preview, a block that is there with or without the change would not be shown.
  const kind = input.preview ? 'waiting' : 'blocked';
  return {
    ...part,
    services,
    files: [...(part.files ?? []), ...(patchRelease ? [{ path: RELEASE_FILE, content: `${patchRelease}\n` }] : [])],
    steps: [...(part.steps ?? []), ...own],
    [kind]: [...(part[kind] ?? []), ...reminder(input, leap)],
  };
}
