import { isStop, type SettingsInput, type Stop } from 'charmkit';
import * as ranges from '../../../shared/kubernetes/service-range/ranges.js';
import * as stages from '../../../shared/kubernetes/service-range/stages.js';
import type { ControlPlane } from '../declaration.js';
import type { Facts } from '../facts.js';

const { familyOf, SERVICE_CIDR_MINOR } = ranges;

export interface RangeSettings {
  /** The value of `--service-cluster-ip-range`. */
  serviceRanges: string[];
  serviceNetwork: stages.ServiceNetwork;
}

/** The ranges that the option asks for, unless no cluster could have them. `from` is empty before there is one. */
function soundRanges(facts: Facts, from: readonly string[]): string[] | Stop {
  const { wanted, clash } = facts.serviceRange;
  if (isStop(wanted) || stages.sameRanges(from, wanted)) return wanted;
  const refusal = (rule: string, remedy: string): Stop => ranges.refuseRanges(wanted.join(), rule, remedy);
  if (clash) return refusal(clash, 'choose a range that nothing else uses');
  const family = familyOf(from[0] ?? facts.host.address ?? wanted.join());
  if (familyOf(wanted[0] ?? '') !== family) {
    return refusal(`the API servers have IPv${family} addresses`, `put an IPv${family} range first`);
  }
  return wanted;
}

/** The same, unless this version of Kubernetes cannot have them. */
export function possibleRanges(facts: Facts, from: readonly string[], minor: number): string[] | Stop {
  const wanted = soundRanges(facts, from);
  if (isStop(wanted) || stages.sameRanges(from, wanted)) return wanted;
  if (minor >= SERVICE_CIDR_MINOR || ranges.addedRanges(wanted).length === 0) return wanted;
  const rule = `Kubernetes 1.${minor} takes only one range of each IP family`;
  return ranges.refuseRanges(wanted.join(), rule, `widen that range, or upgrade to 1.${SERVICE_CIDR_MINOR} first`);
}

export function refuseMove(facts: Facts, from: readonly string[], to: string[], minor: number, app: string): Stop {
  const { affected, unknown } = facts.serviceRange;
  const count = affected === undefined ? `Services (not counted: ${unknown})` : `${affected} Service(s)`;
  const rule = `it shrinks or moves ${from.join()}, which changes the address of ${count}`;
  const remedy =
    minor < SERVICE_CIDR_MINOR
      ? `set it back; a move needs Kubernetes 1.${SERVICE_CIDR_MINOR}`
      : `set it back, or see the steps with: juju run ${app}/leader migrate-service-cidr`;
  return ranges.refuseRanges(to.join(), rule, remedy);
}

/**
 * Why sound ranges cannot begin to take effect: they need an upgrade, or the operator's confirmation. The other
 * settings go on meanwhile, since that very upgrade is one of them.
 */
export function postponement(facts: Facts, from: readonly string[], minor: number, app: string): Stop | undefined {
  if (isStop(soundRanges(facts, from))) return undefined;
  const wanted = possibleRanges(facts, from, minor);
  if (isStop(wanted)) return wanted;
  return stages.isGrowth(from, wanted) ? undefined : refuseMove(facts, from, wanted, minor, app);
}

function chooseNetwork(
  { appState, facts, preview, unit }: SettingsInput<ControlPlane, Facts>,
  minor: number,
  previous: RangeSettings | undefined,
): stages.ServiceNetwork | Stop {
  const state = appState.serviceRange;
  // The option is judged again once the change is over. Refusing it now would leave the change half done.
  if (state?.change) return stages.networkOf(state);
  // A cluster that waits for a snapshot has started nothing, and must be free to take that snapshot's ranges.
  const awaitsData = facts.backup.wasImported && !appState.restore;
  if (!state && previous && facts.identity && !awaitsData) return previous.serviceNetwork;
  const postponed = state && postponement(facts, state.ranges, minor, unit.application);
  if (postponed) return preview ? postponed : stages.networkOf(state);
  const wanted = possibleRanges(facts, state?.ranges ?? [], minor);
  if (isStop(wanted)) return wanted;
  if (!state) return stages.firstNetwork(wanted);
  return preview ? stages.finalNetwork(state, wanted, minor) : stages.networkOf(state);
}

/** After deployment the units follow the leader's stage, and not the option. */
export function rangeSettings(
  input: SettingsInput<ControlPlane, Facts>,
  minor: number,
  previous: RangeSettings | undefined,
): RangeSettings | Stop {
  const serviceNetwork = chooseNetwork(input, minor, previous);
  return isStop(serviceNetwork)
    ? serviceNetwork
    : { serviceRanges: ranges.primaryRanges(serviceNetwork.ranges), serviceNetwork };
}
