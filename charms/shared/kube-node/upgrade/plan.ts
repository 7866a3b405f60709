import { isStop, type Plan, type PlanInput, type SnapPlan, type Step } from 'charmkit';
import { programCheck } from '../../kubernetes/config/trial.js';
import type { Component } from '../../kubernetes/flags/index.js';
import { noteRevisions, refreshSnaps, revertSnaps, revisionsOf } from '../../kubernetes/upgrade/revisions.js';
import { fetchTrials, removeTrials, trialBinary } from '../../kubernetes/upgrade/trial.js';
import type { Part } from '../parts.js';
import type { NodeFacts, NodeSettings } from '../settings.js';
import type { Upgradable } from './declaration.js';
import { isUpgrading, type Release } from './settings.js';

export type UpgradeInput = Pick<
  PlanInput<unknown, NodeFacts, NodeSettings>,
  'unit' | 'preview' | 'settings' | 'applied' | 'facts'
>;
type UpgradeStep = Step<Upgradable>;

/** Names the patch release. Each Kubernetes service lists it, and so restarts when the release changes. */
const RELEASE_FILE = '/var/lib/charmkit-kubernetes/patch-release';

export const changesMinor = ({ settings, applied }: UpgradeInput): boolean =>
  settings.channel.minor !== applied.channel.minor;

export const changesRelease = (input: UpgradeInput): boolean =>
  changesMinor(input) || input.settings.patchRelease !== input.applied.patchRelease;

export const componentsOf = <D>({ components = [] }: Part<D>): Component[] => components.map((each) => each.component);

/** Tells the operator why this unit does not run the minor version that `channel` names. */
function reminder(
  { unit, settings, facts }: UpgradeInput,
  minorProblem: (from: number, to: number) => string | undefined,
): string[] {
  const { wanted, approval } = facts.upgrade;
  const { minor } = settings.channel;
  if (isStop(wanted) || [minor, approval?.minor].includes(wanted.minor) || !facts.host.hasKubelet) return [];
  const upgrade = `this unit runs 1.${minor}; upgrade with: juju run ${unit.application}/leader upgrade`;
  return [`channel is ${wanted.name}, but ${minorProblem(minor, wanted.minor) ?? upgrade}`];
}

const nameOf = ({ channel, patchRelease = 'as installed' }: Release): string => `${channel.name} ${patchRelease}`;

/** Whether `cancel` has withdrawn the patch release that this unit runs. */
function isWithdrawn({
  settings: { patchRelease: to },
  applied: { patchRelease: from },
  facts,
}: UpgradeInput): boolean {
  const { approval } = facts.upgrade;
  if (from === undefined || approval?.patchRelease !== approval?.replaces) return false;
  return to === undefined || to.localeCompare(from, 'en', { numeric: true }) < 0;
}

function patchSteps(input: UpgradeInput, snaps: readonly SnapPlan[]): UpgradeStep[] {
  const [from, to] = [nameOf(input.applied), nameOf(input.settings)];
  const names = [...new Set(snaps.map(({ name }) => name))];
  const note: UpgradeStep = {
    name: 'note-revisions',
    inputs: null,
    when: 'turn-start',
    run: ({ machine }) => noteRevisions(machine, names, from),
  };
  const move: UpgradeStep = {
    name: 'refresh-snaps',
    inputs: null,
    when: 'turn-write',
    async run({ machine }) {
      if (!isWithdrawn(input)) return refreshSnaps(machine, names);
      const stop = await revertSnaps(machine, revisionsOf(machine, to) ?? {});
      // A revert brings back the options of that time, and they may have changed since.
      for (const { name, options = {} } of snaps) {
        for (const [key, value] of Object.entries(options)) await machine.setSnapOption(name, key, value);
      }
      // A unit that never had the earlier release, or whose snapd has dropped it since, keeps what it runs.
      return stop?.message.includes('cannot find revision') ? undefined : stop;
    },
    undo: ({ machine }) => revertSnaps(machine, revisionsOf(machine, from) ?? {}),
  };
  return [note, move];
}

function releaseSteps<D>(input: UpgradeInput, part: Part<D>): UpgradeStep[] {
  const { channel, patchRelease } = input.settings;
  const components = componentsOf(part);
  const fetch: UpgradeStep = {
    name: 'fetch-release',
    inputs: [channel.name, patchRelease, components, input.facts.upgrade.hasTrials],
    when: 'ahead',
    run: ({ machine }) => fetchTrials(machine, components, channel.name),
  };
  // The turn itself switches a snap to a new channel, and can switch it back. Only a patch release needs these steps.
  if (channel.name !== input.applied.channel.name) return [fetch];
  return [fetch, ...patchSteps(input, part.snaps ?? [])];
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

/** The steps and the status of an upgrade. `whole` is the rest of the charm's plan. */
export function upgradePart<D>(
  input: UpgradeInput,
  whole: Part<D>,
  minorProblem: (from: number, to: number) => string | undefined = () => undefined,
): Plan<Upgradable> {
  const { patchRelease } = input.settings;
  const reminders = reminder(input, minorProblem);
  return {
    files: patchRelease ? [{ path: RELEASE_FILE, content: `${patchRelease}\n` }] : [],
    steps: [...(changesRelease(input) ? releaseSteps(input, whole) : []), ...tidyingSteps(input)],
    // A preview leaves out a `blocked` reason that is there with or without the change, but it shows a `waiting` one.
    ...(input.preview ? { waiting: reminders } : { blocked: reminders }),
  };
}

/** Makes the Kubernetes services restart for a patch release. In an upgrade, their flags are tried on the new programs. */
export function followingRelease<D>(input: UpgradeInput, whole: Part<D>): Part<D> {
  const { channel, patchRelease } = input.settings;
  // A waiting plan leaves an earlier release file on the machine, so that file has to stay among the inputs.
  const releaseFiles = patchRelease || whole.waiting?.length ? [RELEASE_FILE] : [];
  const services = whole.services?.map((service) => {
    const setup = whole.components?.find(({ component }) => component === service.snap);
    if (!setup) return service;
    const { component, flags, config } = setup;
    const check = changesRelease(input)
      ? programCheck(component, flags, config, trialBinary(component, channel.name))
      : service.check;
    return { ...service, check, files: [...(service.files ?? []), ...releaseFiles] };
  });
  return { ...whole, services };
}
