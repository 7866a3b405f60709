// What the leader records about a cluster before any of its programs runs.
import { CURRENT_EDITION } from '../../shared/kube-node/editions.js';
import type { ControlPlanePart, Input } from './types.js';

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
