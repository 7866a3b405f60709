import { isStop, refuse, type Stop } from 'charmkit';
import { accountOf, findDirectory, type Account } from '../../shared/azure/account.js';
import type { Arm } from '../../shared/azure/arm.js';
import { AzureFailure, attempt } from '../../shared/azure/failure.js';
import { readInstance } from '../../shared/azure/index.js';
import { findNetwork, type NetworkNames } from '../../shared/azure/network.js';
import type { Route } from '../../shared/azure/transport.js';
import type { OfferedCredential } from './credentials.js';
import type { AcceptedLogin, AcceptedNetwork, ReadContext } from './declaration.js';
import { namesDigest, refuseMissing } from './names.js';
import { connect, routeOf, stopFor } from './connection.js';

type Places = AcceptedNetwork['places'];

/** A credential that logs in but can see none of the clients' resource groups would be of no use to them. */
async function checkReach(arm: Arm, groups: string[]): Promise<void> {
  let failure: AzureFailure | undefined;
  for (const group of groups) {
    const location = await attempt(() => arm.locationOf(group));
    if (!(location instanceof AzureFailure)) return;
    failure = location;
  }
  if (failure) throw failure;
}

export async function verifyLogin(context: ReadContext, offer: OfferedCredential): Promise<AcceptedLogin | Stop> {
  const { credential, stamp, source, remedy, fromTrust } = offer;
  const route = routeOf(context);
  const result = await attempt(async () => {
    const directory = await findDirectory(route, credential);
    const arm = await connect(route, accountOf(credential, directory));
    await checkReach(arm, Object.keys(context.appState.network?.places ?? {}));
    return { ...directory, stamp, fromTrust };
  });
  if (!(result instanceof AzureFailure)) return result;
  if (result.kind === 'unavailable' || result.kind === 'unfinished') return stopFor(`try ${source}`, result);
  return refuse({ option: source, rule: result.message, remedy: result.details.remedy ?? remedy });
}

async function findPlace(
  context: ReadContext,
  arm: Arm,
  names: NetworkNames,
  group: string,
): Promise<Places[string] | Stop> {
  const { application } = context.unit;
  const location = await attempt(() => arm.locationOf(group));
  if (location instanceof AzureFailure) return stopFor('serve the clients', location);
  if (!context.config['verify-network']) return { location, subnetPrefixes: [] };
  const found = await attempt(() => findNetwork(arm, names, group));
  if (found instanceof AzureFailure) {
    return stopFor('verify the network', found, `skip the check with: juju config ${application} verify-network=false`);
  }
  return 'missing' in found ? refuseMissing(found, names, application) : { location, ...found };
}

async function findPlaces(
  context: ReadContext,
  arm: Arm,
  names: NetworkNames,
  groups: string[],
): Promise<{ places: Places; stop?: Stop }> {
  const places: Places = {};
  let stop: Stop | undefined;
  for (const group of groups) {
    const place = await findPlace(context, arm, names, group);
    if (isStop(place)) stop ??= place;
    else places[group] = place;
  }
  return { places, stop };
}

/** With no client yet, the integrator's own VM is the best guess at where they will be. */
async function ownGroup({ machine }: Route): Promise<string[]> {
  const vm = await readInstance(machine);
  return 'problem' in vm ? [] : [vm.resourceGroup.toLowerCase()];
}

/**
 * Accepts new names only if they are valid for every resource group that is already served, so that the clients never
 * split between old and new. A failure in the group of a new client affects that client alone. While new names are
 * refused, a new client gets the last good ones.
 */
export async function verifyNetwork(
  context: ReadContext,
  account: Account,
  wanted: NetworkNames,
  clientGroups: string[],
): Promise<{ network?: AcceptedNetwork; stop?: Stop }> {
  const route = routeOf(context);
  const arm = await attempt(() => connect(route, account));
  if (arm instanceof AzureFailure) return { stop: stopFor('verify the network', arm) };
  const before = context.appState.network;
  const unchanged = before !== undefined && namesDigest(before.names) === namesDigest(wanted);
  const groups = clientGroups.length > 0 ? clientGroups : await ownGroup(route);
  const { places, stop } = await findPlaces(context, arm, wanted, groups);
  if (unchanged) {
    const kept = Object.entries(before.places).filter(([group]) => groups.includes(group));
    return { network: { names: before.names, places: { ...Object.fromEntries(kept), ...places } }, stop };
  }
  const served = groups.filter((group) => before?.places[group]);
  const holds = !stop || (Object.keys(places).length > 0 && served.every((group) => places[group]));
  if (holds) return { network: { names: wanted, places }, stop };
  if (!before) return { stop };
  const newcomers = groups.filter((group) => !served.includes(group));
  const added = await findPlaces(context, arm, before.names, newcomers);
  return { network: { names: before.names, places: { ...before.places, ...added.places } }, stop };
}
