// What the operator has to put right before a unit can be adopted.
import type { SettingsInput } from 'charmkit';
import { minorOf, OLDEST_MINOR } from '../kubernetes/version.js';
import type { Legacy } from './legacy.js';
import type { Common, OwnFacts } from './types.js';
import { endpointsInUse, optionsInUse, type Unsupported } from './unsupported.js';

function versionObstacles({ minor, channel }: Legacy, option: string, application: string): string[] {
  if (minor === undefined) return [];
  if (minor < OLDEST_MINOR) {
    return [`this machine runs Kubernetes 1.${minor}; go back to the Python charm and upgrade to 1.${OLDEST_MINOR}`];
  }
  // An option that was never set takes the new charm's default.
  const same = minorOf(channel) === minor ? channel : `1.${minor}/stable`;
  const remedy = `run: juju config ${application} channel=${same}`;
  return minorOf(option) === minor ? [] : [`channel is ${option}, but this machine runs 1.${minor}; ${remedy}`];
}

export function obstaclesOf(
  { unit, config, facts, appState, ...view }: SettingsInput<Common, OwnFacts>,
  unsupported: Unsupported,
  requiredEndpoints: readonly string[],
): string[] {
  const { application } = unit;
  const { legacy } = facts.origin;
  const relations: Parameters<typeof endpointsInUse>[1] = view.relations;
  const unrelated = requiredEndpoints.filter((name) => !relations[name]?.length);
  return [
    ...(legacy?.missing ?? []).map((what) => `${what} is missing; restore it, or go back to the Python charm`),
    ...endpointsInUse(unsupported, relations, application),
    ...optionsInUse(unsupported, config, application, appState.adoption ?? 'pending'),
    ...(legacy ? versionObstacles(legacy, config.channel, application) : []),
    ...unrelated.map((name) => `the Python charm ran on its ${name} relation, which is gone; relate it again`),
  ];
}
