import type { Charm } from 'charmkit';
import type { KubeObject } from '../../shared/kubernetes/api.js';
import type { SimulatedCloud } from '../simulated/index.js';

export const INTEGRATOR = 'azure-integrator';
export const CONTROL_PLANE = 'kubernetes-control-plane';
export const WORKER = 'kubernetes-worker';
export const CHARMS = [INTEGRATOR, CONTROL_PLANE, WORKER] as const;
export type CharmName = (typeof CHARMS)[number];

/** The story cannot go on. The message says why, so no stack is shown. */
export class StoryError extends Error {
  override name = 'StoryError';
}

export interface UnitReport {
  name: string;
  status: string;
  message: string;
}

/** What is on a unit's machine. */
export interface Snapshot {
  /** The text of its `cloud-config.conf`. */
  cloudConfig: string;
  /** For each running service, a value that changes every time that the service starts. */
  processes: Record<string, string>;
}

/** An operator's command. */
export interface Command {
  /** The arguments for `juju-local`. */
  args: string[];
  /** Does the same on the in-process model. */
  simulate(cloud: SimulatedCloud, charms: Record<CharmName, Charm>): unknown;
}

/** Where the story plays: on real machines, or in this process. */
export interface Stage {
  run(command: Command): Promise<void>;
  create(object: KubeObject): Promise<void>;
  units(): Promise<UnitReport[]>;
  /** The Kubernetes objects of a resource, in the namespace `default` if it has one. */
  list<Body>(resource: 'nodes' | 'services' | 'events'): Promise<KubeObject<Body>[]>;
  snapshot(unit: string, cloudConfigPath: string): Promise<Snapshot>;
  /** The id of the subnet in which Azure holds a load balancer's address. */
  subnetOf(address: string): Promise<string | undefined>;
  /** Lets a moment pass. */
  pause(): Promise<void>;
}
