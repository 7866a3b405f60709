// The control plane's side of `kube-control`.
import { digest, waiting, type SecretPlan, type Stop } from 'charmkit';
import { SECRET_KEYS, type ControlPlaneBag, type Credentials } from '../../../shared/interfaces/kube-control.js';
import { combineParts, preparation } from '../../../shared/kube-node/parts.js';
import { cniIdentity } from '../../../shared/kubernetes/cni-access.js';
import { scraperIdentity } from '../../../shared/kubernetes/monitoring/access.js';
import { taintText } from '../../../shared/kubernetes/node-marks.js';
import { REMOVE } from '../../../shared/kubernetes/nodes.js';
import { ADMIN, PROXY, tokenChanges, tokenFor, unitIdentity } from '../../../shared/kubernetes/tokens.js';
import { toClusterKubelet } from '../../../shared/kube-node/options/plan.js';
import { clusterNames } from '../certificates.js';
import type { ControlPlane } from '../declaration.js';
import { adminApi, caBundle, type ClusterIdentity } from '../identity.js';
import { isLeaving } from '../leaving.js';
import { labelNodes } from '../nodes.js';
import { endpointKeys } from '../options/endpoints.js';
import { peersOf, stayingUnits } from '../peers.js';
import { involvesWorkers, stampOf } from '../rotation/stages.js';
import { ACCESS_READY, RECHECK_SECONDS } from '../steps.js';
import type { ControlPlanePart, ControlPlaneStep, Input, StepContext } from '../types.js';
import { admit, unheardUnits } from './admit.js';
import { authoritySecret, CA_LABEL } from './authority.js';
import { issuerOf, secretLabel, type Client, type ClientFacts } from './roster.js';

const TOKENS_READY = 'client-tokens';
const ENDPOINT = 'kube-control';
/** No hook tells the leader that a dying worker is gone at last, so it looks this often. */
const LEAVING_RECHECK_SECONDS = 15;

interface Tokens {
  kubelet: string;
  proxy: string;
  /** The administrator's, which the Python charms expect. Our own workers are not given it. */
  client: string;
  cni?: string;
  metrics?: string;
}

function tokenSource({ tokenSeed, adminToken }: ClusterIdentity): (client: Client) => Tokens {
  const [proxy, admin] = [tokenFor(tokenSeed, PROXY), adminToken ?? tokenFor(tokenSeed, ADMIN)];
  return ({ unit, token, node, cni, metrics }) => ({
    kubelet: token,
    proxy,
    client: node ? '' : admin,
    cni: cni ? tokenFor(tokenSeed, cniIdentity(unit)) : undefined,
    metrics: metrics ? tokenFor(tokenSeed, scraperIdentity(unit)) : undefined,
  });
}

function secretOf(client: Client, tokens: Tokens, identity: ClusterIdentity, stamp: string | undefined): SecretPlan {
  const { relation, unit, user, serving, node } = client;
  const { ca, podTokenEpoch } = identity;
  const content = {
    [SECRET_KEYS.kubeletToken]: tokens.kubelet,
    [SECRET_KEYS.proxyToken]: tokens.proxy,
    ...(tokens.client && { [SECRET_KEYS.clientToken]: tokens.client }),
    [SECRET_KEYS.endpoint]: ENDPOINT,
    [SECRET_KEYS.ca]: caBundle(identity),
    ...(!ca.key && { [SECRET_KEYS.caProvider]: 'related' }),
    ...(tokens.cni && { [SECRET_KEYS.cniToken]: tokens.cni }),
    ...(tokens.metrics && { [SECRET_KEYS.metricsToken]: tokens.metrics }),
    ...(serving && { [SECRET_KEYS.certificate]: serving.certificate, [SECRET_KEYS.request]: serving.request }),
    ...(node && stamp && { [SECRET_KEYS.stamp]: stamp }),
    ...(node && podTokenEpoch && { [SECRET_KEYS.podTokenEpoch]: podTokenEpoch }),
  };
  // A Python client knows the Python control plane's secret by this label, and Juju lets it give that to no other.
  return { label: secretLabel(unit), formerLabel: `${user}-creds`, content, grants: [{ relation, unit }] };
}

/** Undefined until Juju has committed the client's secret. */
function credentialsOf(input: Input, client: Client, tokensOf: (client: Client) => Tokens): Credentials | undefined {
  const { unit: scope } = client;
  if (!client.viaSecret) {
    const tokens = tokensOf(client);
    return { scope, kubelet_token: tokens.kubelet, proxy_token: tokens.proxy, client_token: tokens.client };
  }
  const uri = input.secretUri(secretLabel(scope));
  return uri ? { scope, kubelet_token: '', proxy_token: '', client_token: '', 'secret-id': uri } : undefined;
}

/** Publishes the `agreed` settings, so that workers never hear of a change that may still be rolled back. */
function clusterBag(input: Input, address: string): ControlPlaneBag {
  const { agreed, facts } = input;
  return {
    ...endpointKeys(agreed, facts.host.ingressAddress ?? address),
    'cluster-tag': facts.clusterName,
    'default-cni': '',
    domain: agreed.dns.domain,
    port: 53,
    'enable-kube-dns': agreed.dns.address !== undefined,
    'sdn-ip': agreed.dns.address,
    'has-xcp': agreed.externalCloud,
    'registry-location': agreed.imageRegistry,
    'defaults-edition': agreed.edition,
    'flannel-cidr': agreed.flannelRange,
    restored: facts.backup.ownRestore.data,
    labels: Object.entries(agreed.node.labels)
      .filter(([, value]) => value !== REMOVE)
      .map(([key, value]) => `${key}=${value}`)
      .sort(),
    taints: agreed.plane.taints.map(taintText).sort(),
  };
}

/**
 * Juju tells the other side that a unit has departed as soon as it is dying. A worker then still needs its token and
 * its Node, to drain. https://github.com/juju/juju/blob/3.6/state/cleanup.go
 */
function leavingWorkers({ goalState }: StepContext): string[] {
  const related = Object.entries(goalState().relations[ENDPOINT] ?? {});
  return related.flatMap(([name, { status }]) => (name.includes('/') && isLeaving(status) ? name : []));
}

/** Makes the clients' tokens, and removes the tokens and Nodes of units that are gone, the control plane's included. */
async function syncTokens(context: StepContext, identity: ClusterIdentity, facts: ClientFacts): Promise<Stop | void> {
  const wanted = (facts.roster?.clients ?? []).flatMap(({ unit, user, group, cni, metrics }) => [
    unitIdentity(unit, user, group),
    ...(cni ? [cniIdentity(unit)] : []),
    ...(metrics ? [scraperIdentity(unit)] : []),
  ]);
  const leaving = leavingWorkers(context);
  const unheard = unheardUnits(context, facts.requests).map(({ unit }) => unit);
  const kept = new Set([...stayingUnits(context), ...unheard, ...leaving]);
  const api = adminApi(context.machine, identity);
  const changes = await tokenChanges(api, identity.acceptedSeeds, wanted, (unit) => kept.has(unit));
  if ('ok' in changes) return waiting(`waiting to list the tokens: ${changes.message}`);
  for (const change of changes) {
    if (context.secondsLeft() === 0) return waiting("storing the workers' tokens", 1);
    const failure = await change();
    if (failure) return waiting(`waiting to update the workers' tokens and Nodes: ${failure.message}`);
  }
  context.setState({ hasLeavingWorkers: leaving.length > 0 || undefined });
}

/** Whether the roster was made from the requests and the credentials as they are now. */
function isCurrent({ roster, requestsHash }: ClientFacts, identity: ClusterIdentity): boolean {
  return roster?.answers === requestsHash && (roster.issuer === undefined || roster.issuer === issuerOf(identity));
}

function leaderPart(input: Input, identity: ClusterIdentity, facts: ClientFacts): ControlPlanePart {
  const { host } = input.facts;
  const current = isCurrent(facts, identity);
  const peers = peersOf(input);
  const machines = [host, ...peers].flatMap(({ nodeName, address }) => [nodeName, address ?? '']);
  const publicAddresses = [input.state, ...peers].flatMap(({ publicAddress }) => publicAddress ?? []);
  const reserved = [...machines, ...publicAddresses, ...clusterNames(input.settings)];
  const everySeconds = RECHECK_SECONDS;
  const admission: ControlPlaneStep = {
    name: 'admit-clients',
    inputs: [facts.requestsHash, current, facts.renewalDue, digest([reserved, issuerOf(identity)])],
    everySeconds,
    run: (context) => admit(context, facts, identity, reserved),
  };
  const admitting = preparation<ControlPlane>({ steps: [admission] });
  if (!current) return admitting;
  const tokens: ControlPlaneStep = {
    name: TOKENS_READY,
    inputs: [facts.requestsHash, facts.roster?.refusals, peers.map(({ unit }) => unit), digest(identity.acceptedSeeds)],
    after: [ACCESS_READY],
    everySeconds: input.state.hasLeavingWorkers ? LEAVING_RECHECK_SECONDS : everySeconds,
    run: (context) => syncTokens(context, identity, facts),
  };
  const labels: ControlPlaneStep = {
    name: 'label-workers',
    inputs: digest(JSON.stringify(facts.labels)),
    after: [ACCESS_READY],
    everySeconds,
    run: (context) => labelNodes(context, identity, servedLabels(facts)),
  };
  return combineParts<ControlPlane>(admitting, { steps: [tokens, labels] });
}

/** Only an admitted worker gets labels, so that no unit can label the Node of another. */
function servedLabels({ labels, roster }: ClientFacts): ClientFacts['labels'] {
  const admitted = new Set(roster?.clients.map(({ unit }) => unit));
  return labels.filter(({ unit }) => admitted.has(unit));
}

/** `identity` goes with the agreed settings, so that no client is given what some API server would refuse. */
export function clientsPart(input: Input, address: string, identity: ClusterIdentity): ControlPlanePart {
  const relations = input.relations[ENDPOINT];
  const bag = clusterBag(input, address);
  const facts = input.facts.clients;
  if (!facts)
    return { publish: relations.map((relation) => relation.publish({ unit: bag }, { after: [ACCESS_READY] })) };

  const roster = isCurrent(facts, identity) ? facts.roster : undefined;
  const leading = leaderPart(input, identity, facts);
  if (!roster) return { ...leading, waiting: ["issuing the workers' credentials"] };

  const tokensOf = tokenSource(identity);
  const authority = authoritySecret(identity, roster.clients);
  const publish = relations.map((relation) => {
    const entries = roster.clients.flatMap((client) => {
      const credentials = client.relation === relation.id ? credentialsOf(input, client, tokensOf) : undefined;
      return credentials ? [[client.user, credentials] as const] : [];
    });
    const hasOurWorkers = roster.clients.some((client) => client.relation === relation.id && client.node);
    const tuning = input.agreed.clusterKubelet;
    const ours = { 'cluster-kubelet': tuning && toClusterKubelet(tuning), 'has-azure': input.facts.azure.related };
    const isGranted = authority?.grants?.some((grant) => grant.relation === relation.id);
    const trust = { 'ca-certificate-secret-id': isGranted ? input.secretUri(CA_LABEL) : undefined };
    const unit = { ...bag, ...trust, creds: Object.fromEntries(entries), ...(hasOurWorkers && ours) };
    // An API server remembers a refused token for a minute, so none is sent before it works.
    return relation.publish({ unit }, { after: [TOKENS_READY] });
  });
  const { rotation } = input.agreed;
  const stamp = rotation && involvesWorkers(rotation) ? stampOf(rotation) : undefined;
  const secrets = [
    ...(authority ? [authority] : []),
    ...roster.clients
      .filter(({ viaSecret }) => viaSecret)
      .map((client) => secretOf(client, tokensOf(client), identity, stamp)),
    ...roster.unheard.map((grant) => ({
      label: secretLabel(grant.unit),
      content: () => ({ [SECRET_KEYS.endpoint]: ENDPOINT }),
      grants: [grant],
    })),
  ];
  return { ...leading, publish, secrets, blocked: roster.refusals };
}
