import { digest } from 'charmkit';
import type { Account } from '../../shared/azure/account.js';
import { CUSTOM_CLOUD } from '../../shared/azure/clouds.js';
import type { Login, Network } from '../../shared/azure/index.js';
import { sameName } from '../../shared/azure/names.js';
import { azureSettings, decodeResponse, encodeResponse } from '../../shared/interfaces/azure-integration.js';
import type { ResponseBag } from '../../shared/interfaces/azure-integration.js';
import type { Client } from './clients.js';
import type { AcceptedNetwork, Answer, ClientRelation, LoginMethod, Serial, IdentityOption } from './declaration.js';
import { namesDigest } from './names.js';

/** The credential, network and login method that the leader has verified in Azure. */
export interface Accepted {
  account: Account;
  network: AcceptedNetwork;
  method: LoginMethod;
  /** The `managed-identity` option, where it says more than the credential does. */
  override?: IdentityOption;
  /** The clients whose resource group has been looked up. */
  clients: Client[];
}

/** How far Azure has been prepared for a client. */
export interface Progress {
  /** The identity, tags and roles that it asked for all exist. */
  served(client: Client): boolean;
  /** It has what it needs to use the accepted network and way of logging in. */
  canMove(client: Client): boolean;
}

/** The login to publish. A client that runs these charms gets no password if it uses a managed identity. */
export function loginFor({ credential, cloud, tenantId }: Account, { useManagedIdentity, extended }: Answer): Login {
  return {
    cloud: cloud.name,
    endpoint: cloud.name === CUSTOM_CLOUD ? cloud.endpoint : '',
    useManagedIdentity,
    tenantId,
    clientId: credential.applicationId,
    clientSecret: extended && useManagedIdentity ? '' : credential.password,
  };
}

export function bagFor(account: Account, answer: Answer, secretUri = '', serial = 0): ResponseBag {
  const { completed, network, subnetPrefixes, extended, useManagedIdentity } = answer;
  const extension = extended ? { secret: useManagedIdentity ? '' : secretUri, serial, subnetPrefixes } : undefined;
  return encodeResponse({ completed, network, login: loginFor(account, answer), extension });
}

/**
 * The serial rises whenever a value in the bag changes, so that clients can tell the newest bag. The password is left
 * out of the digest, since it is not in the bag.
 */
export function nextSerial(account: Account, answer: Answer, before: Serial | undefined): Serial {
  const of = digest([answer, { ...loginFor(account, answer), clientSecret: '' }]);
  return before?.of === of ? before : { count: (before?.count ?? 0) + 1, of };
}

/** What our own clients report once they have applied an answer. */
export function expectation(account: Account, answer: Answer): Record<string, unknown> {
  return { 'azure-integrator': azureSettings(answer.network, loginFor(account, answer)) };
}

/** A change of letter case names the same resource, so it is not worth a restart. */
function keepSpelling(network: Network, before: Network | undefined): Network {
  const kept = { ...network };
  for (const key of Object.keys(kept) as (keyof Network)[]) {
    if (before && sameName(before[key], kept[key])) kept[key] = before[key];
  }
  return kept;
}

/** The answer that a relation should end up with. Undefined while none of its units can be answered. */
export function wantedAnswer(accepted: Accepted, relation: string, before: Answer | undefined): Answer | undefined {
  const { names, places } = accepted.network;
  const clients = accepted.clients.filter((client) => client.relation === relation);
  const [first] = clients;
  const place = first && places[first.group];
  if (!place) return undefined;
  const network = {
    ...names,
    vnetResourceGroup: names.vnetResourceGroup || first.resourceGroup,
    location: place.location,
  };
  return {
    network: keepSpelling(network, before?.network),
    subnetPrefixes: place.subnetPrefixes,
    useManagedIdentity: accepted.method === 'managed-identity',
    extended: clients.every(({ extended }) => extended),
    completed: before?.completed ?? {},
  };
}

/** Whether every relation already has its `wantedAnswer`. */
export function allAnswered(accepted: Accepted, answers: Record<string, Answer>): boolean {
  const relations = new Set(accepted.clients.map(({ relation }) => relation));
  return [...relations].every((id) => digest(wantedAnswer(accepted, id, answers[id])) === digest(answers[id]));
}

/** The keys whose values would change from those that the Python charm left. */
export function differences(account: Account, wanted: Answer, relation: ClientRelation): (keyof ResponseBag)[] {
  const bag = bagFor(account, wanted);
  const keys = (Object.keys(bag) as (keyof ResponseBag)[]).filter((key) => key !== 'completed');
  return keys.filter((key) => !key.startsWith('x-') && bag[key] !== relation.own.data[key]);
}

function choiceDigest({ network, account, override }: Accepted): string {
  return digest([namesDigest(network.names), account, ...(override ? [override] : [])]);
}

/** A relation with no recorded answer has values only if the Python charm wrote them. */
export function inheritedAnswer(accepted: Accepted, relation: ClientRelation): Answer | undefined {
  const response = decodeResponse(relation.own.data);
  if (!response) return undefined;
  const { network, completed, login } = response;
  const { useManagedIdentity } = login;
  return {
    network,
    completed,
    useManagedIdentity,
    subnetPrefixes: [],
    extended: false,
    inherited: choiceDigest(accepted),
  };
}

/**
 * The answer to publish next. All units of a relation read the same bag, so its values change only when every unit that
 * uses them has the roles for the new ones.
 */
export function nextAnswer(
  accepted: Accepted,
  relation: ClientRelation,
  before: Answer | undefined,
  progress: Progress,
  adopted: boolean,
): Answer | undefined {
  const wanted = wantedAnswer(accepted, relation.id, before);
  if (!wanted) return before;
  const clients = accepted.clients.filter((client) => client.relation === relation.id);
  const served = clients.filter(progress.served);
  if (!before && served.length === 0) return undefined;
  const tokens = { ...before?.completed, ...Object.fromEntries(served.map(({ vmId, token }) => [vmId, token])) };
  const present = new Set(clients.map(({ vmId }) => vmId));
  // A departed VM stays in the list for Python clients, because any write to the bag restarts them.
  const completed = Object.fromEntries(
    Object.entries(tokens).filter(([vmId]) => !wanted.extended || present.has(vmId)),
  );
  if (!before) return { ...wanted, completed };
  const awaitsAdoption =
    !adopted &&
    before.inherited === choiceDigest(accepted) &&
    differences(accepted.account, wanted, relation).length > 0;
  const stuck = clients.some((client) => before.completed[client.vmId] !== undefined && !progress.canMove(client));
  if (!awaitsAdoption && !stuck) return { ...wanted, completed };
  return { ...before, completed, extended: before.inherited === undefined && wanted.extended };
}
