// What the rest of Charmed Kubernetes needs of the control plane.
import { waiting, combine } from 'charmkit';
import { CNI_ACCESS } from '../../../shared/kubernetes/cni-access.js';
import { ADMIN, NODES_GROUP } from '../../../shared/kubernetes/tokens.js';
import { cniPart } from '../../../shared/kube-node/related/cni.js';
import type { ControlPlane } from '../declaration.js';
import { accessOf, adminApi, type ClusterIdentity } from '../identity.js';
import { ACCESS_READY, RECHECK_SECONDS } from '../steps.js';
import type { ControlPlanePart, ControlPlaneStep, Input } from '../types.js';

function cniRolesPart({ facts }: Input, identity: ClusterIdentity): ControlPlanePart {
  if (!facts.clients?.requests.some(({ cni }) => cni)) return {};
  const step: ControlPlaneStep = {
    name: 'cni-roles',
    inputs: CNI_ACCESS,
    after: [ACCESS_READY],
    everySeconds: RECHECK_SECONDS,
    async run({ machine }) {
      const api = adminApi(machine, identity);
      for (const object of CNI_ACCESS) {
        const applied = await api.apply(object);
        if (!applied.ok) return waiting(`waiting to give the CNI charm its rights: ${applied.message}`);
      }
    },
  };
  return { steps: [step] };
}

/** A Python worker trusts only the CA on its own `certificates` relation, and the built-in one serves no relation. */
function pythonWorkersPart({ facts }: Input): ControlPlanePart {
  if (facts.providers.ca === 'related') return {};
  const worker = facts.clients?.requests.find(({ group, node }) => group === NODES_GROUP && !node);
  if (!worker) return {};
  const remedy = 'refresh it to this kubernetes-worker, or use a cluster with ca-provider=related';
  return { blocked: [`${worker.unit} is a Python worker, which cannot trust the built-in CA; ${remedy}`] };
}

export function relatedClientsPart(input: Input, identity: ClusterIdentity): ControlPlanePart {
  const { agreed, facts } = input;
  return combine<ControlPlane>(
    // A CNI charm installs nothing until it is told of the kubeconfig, so it cannot disturb flannel.
    input.settings.flannelRange
      ? {}
      : cniPart(facts.related.cni, {
          access: accessOf(identity, ADMIN),
          imageRegistry: agreed.imageRegistry,
          serviceRanges: agreed.serviceRanges,
          after: [ACCESS_READY],
        }),
    cniRolesPart(input, identity),
    pythonWorkersPart(input),
  );
}
