// A change of the service ranges, as one value that goes from stage to stage.
import { schema, type Infer } from 'charmkit';
import { Itinerary } from '../../itinerary.js';
import { ownFlags, type FlagLayer } from '../flags/index.js';
import { apiAddressOf, covers, primaryRanges, SERVICE_CIDR_MINOR } from './ranges.js';

const STAGES = ['certificates', 'open', 'flags', 'services', 'close'] as const;
export type Stage = (typeof STAGES)[number];

const STAGE_TITLES: Record<Stage, string> = {
  certificates: "add the new address to the API servers' certificates",
  open: 'open the new range as a ServiceCIDR',
  flags: 'restart the API servers and controller managers on the new range',
  services: 'give the Services their new addresses',
  close: 'remove the old ServiceCIDR',
};

const addresses = schema.array(schema.string({ pattern: '^[\\da-f:.]{2,45}$' }));
const cidrs = schema.array(schema.string({ pattern: '^[\\da-f:.]{2,45}/\\d{1,3}$' }));

export const rangeStateSchema = schema.object({
  /** The ranges in force. During a change, these are the ranges that it began with. */
  ranges: cidrs,
  /** Every address that the Service `kubernetes` has had or could have had. Running pods never learn a new one. */
  apiAddresses: addresses,
  /** The minor version on which the flag last changed. */
  flagChangedOn: schema.optional(schema.integer()),
  change: schema.optional(schema.object({ to: cidrs, minor: schema.integer(), stage: schema.oneOf(STAGES) })),
});
export type RangeState = Infer<typeof rangeStateSchema>;
export type Change = NonNullable<RangeState['change']>;

/** What every control-plane unit is set up for. */
export type ServiceNetwork = Omit<RangeState, 'change'>;

export const sameRanges = (a: readonly string[], b: readonly string[]): boolean => a.join() === b.join();
const apiAddressesOf = (ranges: readonly string[]): string[] => primaryRanges(ranges).map(apiAddressOf);

export const firstNetwork = (ranges: string[]): ServiceNetwork => ({ ranges, apiAddresses: apiAddressesOf(ranges) });

/** Whether every Service can keep its address. Anything else is a move. */
export function isGrowth(from: readonly string[], to: readonly string[]): boolean {
  const within = (inner: readonly string[], outer: readonly string[]): boolean =>
    inner.every((range) => outer.some((each) => covers(each, range)));
  return within(from, to) && within(primaryRanges(from), primaryRanges(to));
}

export const changesFlag = (from: readonly string[], to: readonly string[]): boolean =>
  !sameRanges(primaryRanges(from), primaryRanges(to));

/** The stages that this change needs, in order. */
export function stagesOf({ ranges, apiAddresses }: RangeState, { to, minor }: Omit<Change, 'stage'>): Stage[] {
  const hasObjects = minor >= SERVICE_CIDR_MINOR;
  const needed: Record<Stage, boolean> = {
    certificates: apiAddressesOf(to).some((address) => !apiAddresses.includes(address)),
    open: hasObjects,
    flags: changesFlag(ranges, to),
    services: !isGrowth(ranges, to),
    close: hasObjects && (changesFlag(ranges, to) || ranges.some((range) => !to.includes(range))),
  };
  return STAGES.filter((stage) => needed[stage]);
}

export const itineraryOf = (state: RangeState, change: Omit<Change, 'stage'>): Itinerary<Stage> =>
  new Itinerary(stagesOf(state, change), (stage) => STAGE_TITLES[stage]);

/** The network that the units should have at the state's stage. */
export function networkOf({ change, ...before }: RangeState): ServiceNetwork {
  if (!change) return before;
  const apiAddresses = [...new Set([...before.apiAddresses, ...apiAddressesOf(change.to)])];
  if (STAGES.indexOf(change.stage) < STAGES.indexOf('flags')) return { ...before, apiAddresses };
  const flagChangedOn = changesFlag(before.ranges, change.to) ? change.minor : before.flagChangedOn;
  return { ranges: change.to, apiAddresses, flagChangedOn };
}

export const finalNetwork = (state: RangeState, to: string[], minor: number): ServiceNetwork =>
  networkOf({ ...state, change: { to, minor, stage: 'close' } });

export function beginChange(state: RangeState, to: string[], minor: number): RangeState {
  const [stage] = stagesOf(state, { to, minor });
  return stage ? { ...state, change: { to, minor, stage } } : finalNetwork(state, to, minor);
}

export function nextStage(state: RangeState, change: Change): RangeState {
  const stage = itineraryOf(state, change).after(change.stage);
  return stage ? { ...state, change: { ...change, stage } } : finalNetwork(state, change.to, change.minor);
}

/** A change can be cancelled only in this stage. After it, a Service may already have an address from the new range. */
export const canCancel = ({ stage }: Change): boolean => stage === 'certificates';

export function progressOf(state: RangeState, change: Change): string {
  return `service-cidr is changing to ${change.to.join(',')}, ${itineraryOf(state, change).position(change.stage)}`;
}

/** 1.33 also notes each address in the old allocator's bitmap, which fits only the range that it was made for. */
export function allocatorFlags({ flagChangedOn }: ServiceNetwork, minor: number): FlagLayer {
  const isStale = minor === SERVICE_CIDR_MINOR && flagChangedOn === minor;
  return ownFlags({ 'feature-gates': isStale ? 'DisableAllocatorDualWrite=true' : undefined });
}
