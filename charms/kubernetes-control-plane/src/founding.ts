// What the leader records about a cluster before any of its programs runs.
import { schema, type Context } from 'charmkit';
import { CURRENT_EDITION, FIRST_EDITION } from '../../shared/kube-node/editions.js';
import type { Origin } from '../../shared/migration/legacy.js';
import type { ControlPlane } from './declaration.js';
import type { ControlPlanePart, Input } from './types.js';

export const foundingAppState = {
  /** Absent from a cluster of the first edition. */
  founding: schema.object({ edition: schema.integer(), flannel: schema.optional(schema.boolean()) }),
};

/** Every release has recorded the providers as it founded a cluster, so without them there is no cluster yet. */
export function observeEdition({ appState }: Context<ControlPlane>, origin: Origin): number {
  if (origin.inherited) return FIRST_EDITION;
  return appState.founding?.edition ?? (appState.providers ? FIRST_EDITION : CURRENT_EDITION);
}

/** Plan this before the step that fixes the providers, so that Juju never commits those without it. */
export function foundingPart({ unit, relations, settings, facts }: Input): ControlPlanePart {
  if (!unit.leader || relations.peer.length === 0 || facts.providers.fixed) return {};
  const founding = { edition: CURRENT_EDITION, flannel: settings.flannelRange !== undefined };
  return {
    steps: [
      { name: 'found-cluster', inputs: founding, run: async (context) => void context.setAppState({ founding }) },
    ],
  };
}
