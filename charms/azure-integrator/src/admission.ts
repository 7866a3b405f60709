// Decides which clients can be served. A client that is served already stays served, since dropping it would fix
// nothing.
import type { Account } from '../../shared/azure/account.js';
import { sameName } from '../../shared/azure/names.js';
import { NO_IDENTITY_HERE, cannotUseIdentity, methodInUse } from './client-login.js';
import type { Client } from './clients.js';
import type { ReadContext } from './declaration.js';

const CLUSTER_TAG = 'k8s-io-cluster-name';
const CONTROL_PLANE_TAG = 'k8s-io-role-master';

export interface Admission {
  clients: Client[];
  /** Why each of the others is not served. */
  problems: string[];
  /** What is wrong with clients that were served before it was known. */
  notes: string[];
}

/**
 * Azure's cloud provider looks for every Node's VM in the control plane's resource group, and treats a VM elsewhere as
 * deleted.
 */
function wrongGroup(client: Client, controlPlanes: readonly Client[]): string | undefined {
  const { tags, group, charm } = client;
  if (charm !== 'kubernetes-worker' || !tags[CLUSTER_TAG]) return undefined;
  const own = controlPlanes.filter((each) => each.tags[CLUSTER_TAG] === tags[CLUSTER_TAG]);
  if (!own[0] || own.some((each) => each.group === group)) return undefined;
  return (
    `its VM is in resource group ${client.resourceGroup}, but Kubernetes looks for its Nodes only in the control ` +
    `plane's, ${own[0].resourceGroup}; deploy the workers in the control plane's model`
  );
}

function wrongSubscription({ subscriptionId }: Client, account: Account | undefined): string | undefined {
  const own = account?.credential.subscriptionId;
  if (!own || !subscriptionId || sameName(own, subscriptionId)) return undefined;
  return `its VM is in subscription ${subscriptionId}, but the credential is for ${own}; give a credential for that one`;
}

function unusableLogin(context: ReadContext, client: Client): string | undefined {
  const { appState, unit } = context;
  if (!cannotUseIdentity(context, client)) return undefined;
  if (methodInUse(Object.values(appState.answers ?? {})) !== 'managed-identity') return undefined;
  return `${NO_IDENTITY_HERE}; run: juju config ${unit.application} managed-identity=false`;
}

/** Whether the client has had an answer, from this charm or from the Python charm before it. */
function isServed({ appState, relations }: ReadContext, { relation, vmId }: Client): boolean {
  const completed =
    appState.answers?.[relation]?.completed ?? relations.clients.find(({ id }) => id === relation)?.own.data.completed;
  return completed?.[vmId] !== undefined;
}

export function admit(context: ReadContext, all: readonly Client[], account: Account | undefined): Admission {
  const controlPlanes = all.filter(({ tags }) => tags[CONTROL_PLANE_TAG] !== undefined);
  const admission: Admission = { clients: [], problems: [], notes: [] };
  for (const client of all) {
    const reason =
      wrongSubscription(client, account) ?? wrongGroup(client, controlPlanes) ?? unusableLogin(context, client);
    if (reason && !isServed(context, client)) {
      admission.problems.push(`cannot serve ${client.unit}: ${reason}`);
      continue;
    }
    admission.clients.push(client);
    // One note is enough, since the other units of its application have the same problem.
    if (reason && admission.notes.length === 0) admission.notes.push(`${client.unit} may not work: ${reason}`);
  }
  return admission;
}
