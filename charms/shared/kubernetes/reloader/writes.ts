// The two things that the program writes: a patch to a workload, and an Event about it.
import { hash } from 'node:crypto';
import type { KubeObject } from '../api.js';
import { BASELINE, baselineText, RELOADED_AT } from './baseline.js';
import { RELOADER } from './config.js';
import { someTitles, type Action } from './decide.js';
import type { Reference } from './references.js';
import type { WatchedWorkload } from './workload.js';

const MAX_MESSAGE_LENGTH = 1000;

const EFFECTS = {
  rolls: 'rolling the pods',
  paused: 'the pods will be rolled when the Deployment is resumed',
  OnDelete: 'the update strategy is OnDelete, so delete the pods to have them read it',
};

export interface Notice {
  reason: string;
  message: string;
}

/** One patch rolls and records. The resource version lets it through for only one of several copies. */
export function patchFor(
  { resourceVersion, annotation }: WatchedWorkload,
  action: Action,
  now: Date,
): object | undefined {
  if (action.kind === 'none' || (action.kind === 'forget' && annotation === 'none')) return undefined;
  const baseline = action.kind === 'forget' ? null : baselineText(action.baseline, resourceVersion);
  const template = { metadata: { annotations: { [RELOADED_AT]: now.toISOString() } } };
  return {
    metadata: { resourceVersion, annotations: { [BASELINE]: baseline } },
    ...(action.kind === 'roll' && { spec: { template } }),
  };
}

export function rollNotice({ manual }: WatchedWorkload, causes: readonly Reference[]): Notice {
  return {
    reason: manual ? 'ReloadPending' : 'Reloaded',
    message: `${someTitles(causes)} changed; ${EFFECTS[manual ?? 'rolls']}`,
  };
}

/** The same notice on the same `occasion` has the same name, so several copies leave one Event. */
export function eventFor(
  workload: WatchedWorkload,
  { reason, message }: Notice,
  occasion: string,
  now: Date,
): KubeObject {
  const { kind, namespace, name, uid } = workload;
  const suffix = hash('sha256', `${uid} ${occasion} ${message}`).slice(0, 16);
  return {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { namespace, name: `${name.slice(0, 200).replace(/[.-]+$/, '')}.${suffix}` },
    involvedObject: { apiVersion: 'apps/v1', kind, namespace, name, uid },
    type: reason === 'Reloaded' ? 'Normal' : 'Warning',
    reason,
    message: message.slice(0, MAX_MESSAGE_LENGTH),
    source: { component: RELOADER },
    firstTimestamp: now.toISOString(),
    lastTimestamp: now.toISOString(),
    count: 1,
  };
}
