import type { Account } from '../../../lib/azure/account.js';
import type { NetworkNames } from '../../../lib/azure/network.js';
import { blocked, isStop } from '../../../lib/index.js';
import type { SecretContent, Stop } from '../../../lib/index.js';
import { wantedAnswer } from './answers.js';
import type { Accepted } from './answers.js';
import { readClients } from './clients.js';
import type { Client } from './clients.js';
import { ACCOUNT_SECRET, lacksTrust, readAccount, readOffer } from './credentials.js';
import type { Offer } from './credentials.js';
import type { AcceptedLogin, AcceptedNetwork, Answer, Observing } from './declaration.js';
import { readNames } from './names.js';
import { verifyLogin, verifyNetwork } from './verify.js';

/** What our own clients log in with. */
export const CLIENT_SECRET = 'azure-client-login';

export interface Facts {
  /** What is wrong with the config, as far as can be told without Azure. In a preview, Azure's verdict too. */
  refusal?: Stop;
  offer?: Offer;
  untrusted: boolean;
  names?: NetworkNames;
  verifyNetwork: boolean;
  clients: Client[];
  clientProblems: string[];
  login?: AcceptedLogin;
  account?: Account;
  network?: AcceptedNetwork;
  answers: Record<string, Answer>;
  /** The application's secrets as they are now, by label. */
  secrets: Record<string, SecretContent | undefined>;
}

export function acceptedOf({ account, network, clients }: Facts): Accepted | undefined {
  return account && network && { account, network, clients: clients.filter(({ group }) => network.places[group]) };
}

export function groupsOf({ clients }: Facts): string[] {
  return [...new Set(clients.map(({ group }) => group))].sort();
}

function unsupported({ relations, unit }: Observing): Stop | undefined {
  const [relation] = relations['lb-consumers'];
  if (!relation) return undefined;
  return blocked(
    'lb-consumers is related, but this charm makes no load balancers; go back to the Python charm, or run: ' +
      `juju remove-relation ${unit.application}:lb-consumers ${relation.application}`,
  );
}

/** The facts as they would be once the leader had verified the config and granted the roles. */
async function foresee(context: Observing, facts: Facts): Promise<Facts> {
  const { offer, names } = facts;
  if (facts.refusal || !offer || !names) return facts;
  const login = offer.stamp === facts.login?.stamp ? facts.login : await verifyLogin(context, offer);
  if (isStop(login)) return { ...facts, refusal: login };
  const account = { credential: offer.credential, cloud: login.cloud, tenantId: login.tenantId };
  const { network, stop } = await verifyNetwork(context, account, names, groupsOf(facts));
  const foreseen = { ...facts, login, account, network, answers: { ...facts.answers } };
  const accepted = acceptedOf(foreseen);
  if (stop || !accepted) return { ...facts, refusal: stop };
  for (const [relation, before] of Object.entries(facts.answers)) {
    foreseen.answers[relation] = wantedAnswer(accepted, relation, before) ?? before;
  }
  return foreseen;
}

export async function observe(context: Observing): Promise<Facts> {
  const { appState, config, secrets } = context;
  const offer = readOffer(context);
  const names = unsupported(context) ?? readNames(config, context.unit.application);
  const account = readAccount(context, offer, appState.login);
  const { clients, problems } = readClients(context.relations.clients);
  const facts: Facts = {
    refusal: [account, names, offer].find(isStop),
    offer: isStop(offer) || isStop(account) ? undefined : offer,
    untrusted: lacksTrust(context),
    names: isStop(names) ? undefined : names,
    verifyNetwork: config['verify-network'],
    clients,
    clientProblems: problems,
    login: appState.login,
    account: isStop(account) ? undefined : account,
    network: appState.network,
    answers: appState.answers ?? {},
    secrets: { [ACCOUNT_SECRET]: secrets.owned(ACCOUNT_SECRET), [CLIENT_SECRET]: secrets.owned(CLIENT_SECRET) },
  };
  return context.preview ? foresee(context, facts) : facts;
}
