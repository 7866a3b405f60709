import { isIP } from 'node:net';
import { digest, waiting, type Stop } from 'charmkit';
import { SECRET_KEYS } from '../../../shared/interfaces/kube-control.js';
import { isNodeName } from '../../../shared/kubernetes/nodes.js';
import { isDue, isPublicKey, issue, lifetimeOf, signingTime, type KeyPair } from '../../../shared/kubernetes/pki.js';
import { nodeOfUser, NODES_GROUP, tokenFor, unitIdentity } from '../../../shared/kubernetes/tokens.js';
import type { ClusterIdentity } from '../identity.js';
import { isLeaving } from '../leaving.js';
import type { StepContext } from '../types.js';
import {
  issuerOf,
  rosterRecord,
  secretLabel,
  type Client,
  type ClientFacts,
  type ClientRequest,
  type Roster,
} from './roster.js';

/** How Juju names a unit of another model. */
const REMOTE_UNIT = /^remote-[0-9a-f]{32}\//;

function objection(request: ClientRequest, reserved: ReadonlySet<string>): string | undefined {
  const { unit, user, group, node, viaSecret } = request;
  if (viaSecret && REMOTE_UNIT.test(unit))
    return "Juju cannot share a secret with one unit of another model; deploy it in the control plane's model";
  if (!node) return undefined;
  const name = nodeOfUser(user);
  if (name === undefined || group !== NODES_GROUP) return `a worker is system:node:<name> in ${NODES_GROUP}`;
  if (!isNodeName(name) || isIP(name)) return `${JSON.stringify(name)} is not a Node name; rename the machine`;
  if (!isIP(node.address)) return `${JSON.stringify(node.address)} is not an IP address`;
  // With a certificate for one of the control plane's names, a worker could pose as an API server.
  const taken = [name, node.address].find((each) => reserved.has(each));
  return taken && `${taken} belongs to the control plane; give the worker a machine of its own`;
}

/**
 * Sorts the requests into those to serve and the reasons for refusing the rest. A user name stays with the unit in
 * `holders` that has it.
 */
export function screen(
  requests: readonly ClientRequest[],
  holders: readonly ClientRequest[],
  reserved: ReadonlySet<string>,
): { accepted: ClientRequest[]; refusals: string[] } {
  const asked = new Map(requests.map(({ unit, user }) => [unit, user]));
  const owners = new Map(holders.flatMap(({ user, unit }) => (asked.get(unit) === user ? [[user, unit]] : [])));
  const refusals: string[] = [];
  const accepted = requests.filter((request) => {
    const { user, unit } = request;
    const owner = owners.get(user) ?? unit;
    const reason = owner === unit ? objection(request, reserved) : `${owner} is ${user} already; rename the machine`;
    if (reason === undefined) owners.set(user, unit);
    else refusals.push(`${unit} gets no credentials: ${reason}`);
    return reason === undefined;
  });
  return { accepted, refusals };
}

function servingFromSecret(context: StepContext, unit: string): Client['serving'] {
  const content = context.secrets.owned(secretLabel(unit));
  const [request, certificate] = [content?.[SECRET_KEYS.request], content?.[SECRET_KEYS.certificate]];
  return request && certificate ? { request, certificate, ...lifetimeOf(certificate) } : undefined;
}

async function certify(
  ca: KeyPair,
  user: string,
  node: NonNullable<Client['node']>,
  request: string,
  now: number,
): Promise<Client['serving']> {
  const subject = { commonName: user, names: [nodeOfUser(user) ?? '', node.address], usage: ['server'] as const };
  const certificate = await issue(ca, subject, node.publicKey, now);
  return { request, certificate, ...lifetimeOf(certificate) };
}

/** The units that Juju knows on the relations, and whose hooks have not reached this leader yet. */
export function unheardUnits(context: StepContext, requests: readonly ClientRequest[]): Roster['unheard'] {
  const heard = new Set(requests.map(({ unit }) => unit));
  const relations = new Map(context.relations['kube-control'].map(({ application, id }) => [application, id]));
  return Object.entries(context.goalState().relations['kube-control'] ?? {}).flatMap(([unit, { status }]) => {
    const [application = '', number] = unit.split('/');
    const relation = relations.get(application);
    return relation && number && !heard.has(unit) && !isLeaving(status) ? { relation, unit } : [];
  });
}

/** Brings the roster up to date with the requests. `reserved` are the control plane's names and addresses. */
export async function admit(
  context: StepContext,
  facts: ClientFacts,
  identity: ClusterIdentity,
  reserved: readonly string[],
): Promise<Stop | void> {
  const { machine } = context;
  const { ca, tokenSeed } = identity;
  const known = new Map(facts.roster?.clients.map((client) => [client.unit, client]));
  const { accepted, refusals } = screen(facts.requests, [...known.values()], new Set(reserved));
  const clients: Client[] = [];
  let finished = true;
  for (const asked of accepted) {
    const { unit, user, group, node } = asked;
    const client = { ...asked, token: tokenFor(tokenSeed, unitIdentity(unit, user, group)) };
    const request = digest([ca.certificate, user, node]);
    const valid = (serving: Client['serving']): Client['serving'] =>
      serving?.request === request && !isDue(serving, machine.now()) ? serving : undefined;
    const serving = valid(known.get(unit)?.serving);
    if (!node || serving || !ca.key) {
      clients.push({ ...client, serving });
    } else if (context.secondsLeft() === 0) {
      finished = false;
      clients.push({ ...client, serving: known.get(unit)?.serving });
    } else if (isPublicKey(node.publicKey)) {
      // An earlier leader may have issued one, and a second would restart the kubelet for nothing.
      const earlier = servingFromSecret(context, unit);
      const now = signingTime(machine.now(), earlier);
      clients.push({ ...client, serving: valid(earlier) ?? (await certify(ca, user, node, request, now)) });
    } else {
      refusals.push(`${unit} gets no credentials: its public key is not an EC key`);
    }
  }
  const unheard = unheardUnits(context, facts.requests).filter(({ unit }) => context.secretUri(secretLabel(unit)));
  const answers = finished ? facts.requestsHash : '';
  rosterRecord.write(machine, { answers, issuer: issuerOf(identity), clients, unheard, refusals });
  return finished ? undefined : waiting("issuing the workers' certificates", 1);
}
