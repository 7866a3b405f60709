// The leader's work. Each step acts on what Juju has committed of the one before: log in, verify, grant, and only
// then record the answers that every unit publishes.
import { blocked, digest, isStop, waiting, type Step, type Stop } from 'charmkit';
import { accountOf, type Account } from '../../shared/azure/account.js';
import { allAnswered, expectation, inheritedAnswer, nextAnswer, nextSerial, type Accepted } from './answers.js';
import { BalancersRun } from './balancers/step.js';
import { basisOf, chooseLogin, findObstacle } from './client-login.js';
import type { Client } from './clients.js';
import { untrusted, type OfferedCredential } from './credentials.js';
import type { StepContext, Answer, Declared, Holder, ReadContext, Serial } from './declaration.js';
import { grantRoles } from './grant.js';
import { namesDigest } from './names.js';
import { holderKey, needsByHolder } from './needs.js';
import { acceptedOf, groupsOf, loginInputsOf, type Facts } from './observe.js';
import { revokeRoles } from './revoke.js';
import { nextUnlisted, withoutUnlisted } from './unlisted.js';
import { verifyLogin, verifyNetwork } from './verify.js';

export const RECHECK_SECONDS = 300;

const CATCH_UP_MS = 120_000;

type Known = Pick<ReadContext, 'relations' | 'appState'>;

function unitsOn(relations: readonly { units: readonly { name: string }[] }[]): string[] {
  return relations.flatMap(({ units }) => units.map(({ name }) => name));
}

/**
 * A new unit learns of the clients one hook at a time. It waits until it has seen them all, because as leader it would
 * treat the unseen ones as departed.
 */
export const catchUp: Step<Declared> = {
  name: 'catch-up',
  inputs: null,
  async run(context) {
    const now = context.machine.monotonic();
    const { catchingUpSince = now } = context.state;
    const { relations, appState } = context;
    const hasSeen = (known: string[] = [], seen: string[]): boolean =>
      new Set([...seen, ...known]).size === new Set(seen).size;
    const caughtUp =
      (hasSeen(appState.clients, unitsOn(relations.clients)) &&
        hasSeen(appState.consumers, unitsOn(relations['lb-consumers']))) ||
      Math.abs(now - catchingUpSince) > CATCH_UP_MS;
    context.setState({ caughtUp, catchingUpSince });
    return caughtUp ? undefined : waiting('waiting to see the clients that the other units serve');
  },
};

function holdersOf(context: StepContext): Record<string, Holder> {
  const { holders = {} } = context.pendingAppState();
  return Object.fromEntries(Object.entries(holders).map(([key, holder]) => [key, { ...holder }]));
}

/** Grants a new service principal its roles before it is accepted, since the clients switch to it at once. */
async function prepareSuccessor(context: StepContext, facts: Facts, account: Account): Promise<Stop | undefined> {
  const { applicationId, password } = account.credential;
  if (password === '' || applicationId === facts.account?.credential.applicationId) return undefined;
  const holders = holdersOf(context);
  let stop: Stop | undefined;
  for (const [id, { network, useManagedIdentity, completed }] of Object.entries(facts.answers)) {
    if (useManagedIdentity) continue;
    const clients = facts.clients.filter(({ relation, vmId }) => relation === id && completed[vmId] !== undefined);
    stop ??= await grantRoles(context, account, needsByHolder(clients, network, account, 'service-principal'), holders);
  }
  context.setAppState({ holders });
  return stop;
}

/** A credential with no password would strand the clients that use one, unless it can give them identities. */
async function checkPasswordless(context: StepContext, facts: Facts, account: Account): Promise<Stop | undefined> {
  const accepted = acceptedOf(facts);
  if (account.credential.password !== '' || accepted?.method !== 'service-principal') return undefined;
  const obstacle = await findObstacle(context, { ...accepted, account, wish: 'true' });
  if (!obstacle || isStop(obstacle)) return obstacle;
  return blocked(`it has no password for the clients, and ${obstacle.reason}; ${obstacle.remedy}`);
}

export async function logIn(context: StepContext, facts: Facts, offer: OfferedCredential): Promise<Stop | undefined> {
  const login = await verifyLogin(context, offer);
  if (isStop(login)) return login;
  if (!context.unit.leader || !context.state.caughtUp) return undefined;
  const account = accountOf(offer.credential, login);
  const stop = (await checkPasswordless(context, facts, account)) ?? (await prepareSuccessor(context, facts, account));
  if (stop) return { ...stop, message: `${offer.source} is not in use yet: ${stop.message}` };
  context.setAppState({ login });
  return undefined;
}

async function serveClients(context: StepContext, accepted: Accepted): Promise<Stop | undefined> {
  const { account, network, method, clients } = accepted;
  const needs = needsByHolder(clients, network.names, account, method);
  const holders = holdersOf(context);
  const stop = await grantRoles(context, account, needs, holders);
  const has = (part: 'need' | 'foreign') => (client: Client) => {
    const key = holderKey(client, network.names, account, method);
    return key === undefined || holders[key]?.met?.[part] === needs.get(key)?.digests[part];
  };
  const progress = { served: has('need'), canMove: has('foreign') };
  const {
    answers: recorded = {},
    serials: counted = {},
    unlisted: leftOut = {},
    adopted = false,
  } = context.pendingAppState();
  const answers: Record<string, Answer> = {};
  const serials: Record<string, Serial> = {};
  const unlisted: Record<string, string[]> = {};
  for (const relation of context.relations.clients) {
    const before = recorded[relation.id] ?? inheritedAnswer(accepted, relation);
    const answer = nextAnswer(accepted, relation, before, progress, adopted);
    if (!answer) continue;
    answers[relation.id] = answer;
    unlisted[relation.id] = nextUnlisted(answer, {
      before,
      unlisted: leftOut[relation.id] ?? [],
      clients: clients.filter((client) => client.relation === relation.id),
      unitsBehind: context.unitsBehind(relation, expectation(account, answer)),
      modelUuid: context.model.uuid,
    });
    serials[relation.id] = nextSerial(account, withoutUnlisted(answer, unlisted[relation.id]), counted[relation.id]);
  }
  context.setAppState({ holders, answers, serials, unlisted, clients: clients.map(({ unit }) => unit) });
  return stop;
}

async function revokeUnused(context: StepContext, accepted: Accepted): Promise<Stop | undefined> {
  const { account, network, method, clients } = accepted;
  const { answers = {} } = context.appState;
  const applied = context.relations.clients.every((relation) => {
    const answer = answers[relation.id];
    return !answer || context.unitsBehind(relation, expectation(account, answer)) === 0;
  });
  const holders = holdersOf(context);
  const needs = needsByHolder(clients, network.names, account, method);
  const stop = await revokeRoles(context, account, needs, holders, applied && allAnswered(accepted, answers));
  context.setAppState({ holders });
  return stop;
}

function balancerSteps(facts: Facts, { relations, appState }: Known): Step<Declared>[] {
  const { account, network, orders, login } = facts;
  const related = relations['lb-consumers'];
  const records = Object.entries(appState.balancers ?? {}).map(([name, { moveTo }]) => [name, moveTo ?? '']);
  const hasWork = related.length > 0 || records.length > 0 || Object.keys(appState.responses ?? {}).length > 0;
  if (!account || !network || !hasWork) return [];
  const consumers = unitsOn(related);
  const inputs = [
    JSON.stringify(orders),
    related.map(({ id }) => id),
    consumers,
    records,
    namesDigest(network.names),
    login?.stamp,
  ];
  const step: Step<Declared> = {
    name: 'load-balancers',
    inputs: digest(inputs),
    everySeconds: RECHECK_SECONDS,
    run(context) {
      context.setAppState({ consumers });
      return new BalancersRun(context, account, network.names, orders).run();
    },
  };
  return [step];
}

/** Checks `juju trust` inside the step, so that a hook with no work does not call `credential-get`. */
function whileTrusted(step: Step<Declared>): Step<Declared> {
  return { ...step, run: async (context) => (context.cloud() ? step.run(context) : untrusted(context)) };
}

/** Keeps a burst of hooks from becoming a burst of calls to Azure, and respects its `Retry-After`. */
const backingOff = (step: Step<Declared>): Step<Declared> => ({ ...step, backOff: true });

/**
 * While a new credential is refused, the steps use the last good one. After `juju trust --remove`, they do not call
 * Azure at all.
 */
export function leaderSteps(facts: Facts, view: Known): Step<Declared>[] {
  const { offer, login, account } = facts;
  if (facts.untrusted) return [];
  const steps: Step<Declared>[] = [];
  const names = facts.names ?? facts.network?.names;
  if (account && names) {
    const groups = groupsOf(facts);
    steps.push({
      name: 'verify-network',
      inputs: [namesDigest(names), groups, facts.verifyNetwork, login?.stamp],
      everySeconds: RECHECK_SECONDS,
      async run(context) {
        const { network, stop } = await verifyNetwork(context, account, names, groups);
        if (network) context.setAppState({ network });
        return stop;
      },
    });
  }
  const loginInputs = loginInputsOf(facts);
  if (loginInputs) {
    steps.push({
      name: 'choose-login',
      inputs: basisOf(loginInputs),
      // Until a client is served, the choice follows the credential's rights.
      everySeconds: RECHECK_SECONDS,
      async run(context) {
        const clientLogin = await chooseLogin(context, loginInputs);
        if (isStop(clientLogin)) return clientLogin;
        context.setAppState({ clientLogin });
        return undefined;
      },
    });
  }
  const accepted = acceptedOf(facts);
  if (accepted) {
    const { clients, network, method } = accepted;
    const relations = view.relations.clients.map(({ id }) => id);
    const { adopted = false } = view.appState;
    const inputs = digest([JSON.stringify(clients), network, method, login?.stamp, relations, adopted]);
    steps.push(
      { name: 'grant-roles', inputs, run: (context) => serveClients(context, accepted) },
      {
        name: 'revoke-roles',
        inputs,
        everySeconds: RECHECK_SECONDS,
        run: (context) => revokeUnused(context, accepted),
      },
    );
  }
  steps.push(...balancerSteps(facts, view));
  if (offer?.stamp === login?.stamp) return steps.map(backingOff);
  const trial: Step<Declared>[] = offer
    ? [{ name: 'log-in', inputs: [offer.stamp, login?.stamp], run: (context) => logIn(context, facts, offer) }]
    : [];
  return [...trial, ...(login?.fromTrust ? steps.map(whileTrusted) : steps)].map(backingOff);
}
