import type { Plan, PlanInput, Publication, SecretPlan, Step } from 'charmkit';
import type { Account } from '../../shared/azure/account.js';
import type { NetworkNames } from '../../shared/azure/network.js';
import { loginSecret } from '../../shared/interfaces/azure-integration.js';
import { publishResponses } from '../../shared/interfaces/loadbalancer-provider.js';
import { allAnswered, bagFor, differences, expectation, loginFor, wantedAnswer } from './answers.js';
import { describeLogin } from './client-login.js';
import { ACCOUNT_SECRET, accountSecret } from './credentials.js';
import type { Answer, ClientRelation, Declared, LoginMethod } from './declaration.js';
import { namesDigest } from './names.js';
import { CLIENT_SECRET, acceptedOf, loginIsChosen, type Facts } from './observe.js';
import { RECHECK_SECONDS, catchUp, leaderSteps } from './steps.js';
import { isLarge, SERVED_SECRET, servedSecret, withoutUnlisted } from './unlisted.js';

/**
 * What the leader has verified. These settings only feed the rollout history: the plan is made from the leader's
 * answers in `appState`.
 */
export interface Settings {
  network?: NetworkNames;
  credential?: string;
  clientLogin?: LoginMethod;
}

type Input = PlanInput<Declared, Facts, Settings>;

function publication(input: Input, relation: ClientRelation, whole: Answer, account: Account): Publication | undefined {
  const answer = withoutUnlisted(whole, input.appState.unlisted?.[relation.id]);
  const secretUri = input.secretUri(CLIENT_SECRET);
  const { own } = relation;
  if (answer.inherited !== undefined) {
    return own.data['vnet-name'] ? relation.publish({ unit: { ...own.data, completed: answer.completed } }) : undefined;
  }
  const login = loginFor(account, answer);
  const unusable = login.clientSecret === '' || (answer.extended && secretUri === undefined);
  if (!answer.useManagedIdentity && unusable) return undefined;
  const bag = bagFor(account, answer, secretUri, input.appState.serials?.[relation.id]?.count);
  const unit = { ...bag, 'x-charmkit-served-secret': isLarge(whole) ? input.secretUri(SERVED_SECRET) : undefined };
  return relation.publish({ unit }, { expects: expectation(account, answer) });
}

function secretsOf({ account, answers, secrets }: Facts, relations: readonly ClientRelation[]): SecretPlan[] {
  const sharing = relations.flatMap(({ id }) => {
    const answer = answers[id];
    return answer?.extended && !answer.useManagedIdentity ? [{ relation: id, answer }] : [];
  });
  const [first] = sharing;
  const own = account ? accountSecret(account) : secrets[ACCOUNT_SECRET];
  // A credential with no password replaces the shared one only once the clients have identities of their own.
  const shared =
    first && (account?.credential.password ? loginSecret(loginFor(account, first.answer)) : secrets[CLIENT_SECRET]);
  const grants = sharing.map(({ relation }) => ({ relation }));
  return [
    ...(own ? [{ label: ACCOUNT_SECRET, content: own }] : []),
    ...(shared ? [{ label: CLIENT_SECRET, content: shared, grants }] : []),
  ];
}

/** For each application that still has the Python charm's values, the keys that `adopt` would change. */
export function awaitingAdoption(facts: Facts, relations: readonly ClientRelation[]): string[] {
  const accepted = acceptedOf(facts);
  return relations.flatMap((relation) => {
    const answer = facts.answers[relation.id];
    const wanted = accepted && answer?.inherited !== undefined && wantedAnswer(accepted, relation.id, answer);
    const keys = wanted && relation.own.data['vnet-name'] ? differences(accepted.account, wanted, relation) : [];
    return keys.length > 0 ? [`${keys.join(', ')} for ${relation.application}`] : [];
  });
}

/** What a change still waits for. Only the leader can tell, so the other units stay active on the last good values. */
function unfinished(facts: Facts, leader: boolean): string[] {
  const { offer, login, names, answers } = facts;
  const accepted = acceptedOf(facts);
  if (!accepted) return ['waiting for the leader to verify the credential and the network'];
  if (!leader || !offer || !names) return [];
  const verified = offer.stamp === login?.stamp && namesDigest(names) === namesDigest(accepted.network.names);
  const whole = accepted.clients.length === facts.clients.length;
  return verified && whole && loginIsChosen(facts) && allAnswered(accepted, answers)
    ? []
    : ['waiting for Azure to be ready for the change'];
}

function readyMessage(facts: Facts): string {
  const method = acceptedOf(facts)?.method;
  return ['Ready', ...(method ? [describeLogin(method, facts.clientLogin?.reason)] : []), ...facts.notes].join('; ');
}

function stepsOf(input: Input): Step<Declared>[] {
  const { facts, relations, unit, state } = input;
  // What the steps find is kept in peer data, which is not there yet in the first hooks.
  if (relations.peers.length === 0) return [];
  if (!state.caughtUp) return [catchUp];
  return unit.leader ? leaderSteps(facts, input) : [];
}

export function plan(input: Input): Plan<Declared> {
  const { facts, relations, unit, state, appState } = input;
  const { account, answers, offer } = facts;
  const publish = relations.clients.flatMap((relation) => {
    const answer = answers[relation.id];
    return (answer && account && publication(input, relation, answer, account)) ?? [];
  });
  const consumers = unit.leader ? relations['lb-consumers'] : [];
  const responses = consumers.map((relation) => publishResponses(relation, appState.responses?.[relation.id] ?? {}));
  const blocked = [...facts.clientProblems];
  const unadopted = appState.adopted ? [] : awaitingAdoption(facts, relations.clients);
  if (unadopted.length > 0) {
    blocked.push(
      `the Python charm's values stay published, since this charm would change ${unadopted.join('; ')}; ` +
        `change them with: juju run ${unit.application}/leader adopt`,
    );
  }
  return {
    publish: [...publish, ...responses],
    secrets: [
      ...secretsOf(facts, relations.clients),
      ...servedSecret(Object.values(answers), appState.unlisted ?? {}, facts.clients),
    ],
    acceptSecrets: offer?.secretUri && offer.stamp === facts.login?.stamp ? [offer.secretUri] : [],
    steps: stepsOf(input),
    blocked,
    waiting: state.caughtUp ? unfinished(facts, unit.leader) : ['waiting to see the clients'],
    message: readyMessage(facts),
    // A changed cloud credential fires no hook.
    wakeAfter: RECHECK_SECONDS,
  };
}
