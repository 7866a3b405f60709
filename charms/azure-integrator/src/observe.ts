import { isStop, type SecretContent, type Stop } from 'charmkit';
import { accountOf, type Account } from '../../shared/azure/account.js';
import type { NetworkNames } from '../../shared/azure/network.js';
import { admit } from './admission.js';
import { wantedAnswer, type Accepted } from './answers.js';
import { balancerNotes } from './balancers/operator.js';
import { readOrders, type Order } from './balancers/orders.js';
import { basisOf, chooseLogin, methodInUse, readOption, effectiveOption, type LoginInputs } from './client-login.js';
import { readClients, type Client } from './clients.js';
import { ACCOUNT_SECRET, lacksTrust, readAccount, readOffer, type OfferedCredential } from './credentials.js';
import type {
  AcceptedLogin,
  AcceptedNetwork,
  Answer,
  ClientLogin,
  LoginMethod,
  ReadContext,
  IdentityOption,
} from './declaration.js';
import { readNames } from './names.js';
import { verifyLogin, verifyNetwork } from './verify.js';

/** The label of the secret that gives the service principal to clients that run these charms. */
export const CLIENT_SECRET = 'azure-client-login';

export interface Facts {
  /** What is wrong with the config, as far as can be told without Azure. In a preview, Azure's verdict too. */
  refusal?: Stop;
  offer?: OfferedCredential;
  untrusted: boolean;
  names?: NetworkNames;
  verifyNetwork: boolean;
  /** The `managed-identity` option, unless it is refused. */
  identityOption?: IdentityOption;
  clientLogin?: ClientLogin;
  clients: Client[];
  clientProblems: string[];
  /** What an operator should know, though nothing is blocked. */
  notes: string[];
  /** Read by the leader alone. */
  orders: Order[];
  login?: AcceptedLogin;
  account?: Account;
  network?: AcceptedNetwork;
  answers: Record<string, Answer>;
  /** The application's secrets as they are now, by label. */
  secrets: Record<string, SecretContent | undefined>;
}

function placedClients({ clients, network }: Facts): Client[] {
  return clients.filter(({ group }) => network?.places[group]);
}

export function loginInputsOf(facts: Facts): LoginInputs | undefined {
  const { identityOption, account, network } = facts;
  if (!identityOption || !account || !network) return undefined;
  return { wish: effectiveOption(identityOption, account), account, network, clients: placedClients(facts) };
}

/** Whether the leader's choice of login was made for things as they are now. */
export function loginIsChosen(facts: Facts): boolean {
  const loginInputs = loginInputsOf(facts);
  return loginInputs !== undefined && facts.clientLogin?.basis === basisOf(loginInputs);
}

/**
 * Running clients go on with the last good method. New clients wait until the leader has chosen one for the current
 * inputs.
 */
function methodOf(facts: Facts): LoginMethod | undefined {
  const running = methodInUse(Object.values(facts.answers));
  return running || loginIsChosen(facts) ? (facts.clientLogin?.method ?? running) : undefined;
}

export function acceptedOf(facts: Facts): Accepted | undefined {
  const { account, network } = facts;
  const method = methodOf(facts);
  if (!account || !network || !method) return undefined;
  const wish = facts.clientLogin?.wish;
  const override = wish === effectiveOption('auto', account) ? undefined : wish;
  return { account, network, method, override, clients: placedClients(facts) };
}

export function groupsOf({ clients }: Facts): string[] {
  return [...new Set(clients.map(({ group }) => group))].sort();
}

/** Notes on options that are set but have no effect, so that `applied` in the status does not mislead. */
function idleOptions({ config }: ReadContext): string[] {
  const ignored = (['install_sources', 'install_keys'] as const).filter((name) => config[name].trim() !== '');
  const overridden = config['credentials-secret'] && config.credentials.trim() !== '';
  return [
    ...ignored.map((name) => `${name} has no effect`),
    ...(overridden ? ['credentials has no effect beside credentials-secret'] : []),
  ];
}

/** The facts as they would be once the leader had verified the config and granted the roles. */
async function previewFacts(context: ReadContext, facts: Facts): Promise<Facts> {
  const { offer, names } = facts;
  if (facts.refusal || !offer || !names) return facts;
  const login = offer.stamp === facts.login?.stamp ? facts.login : await verifyLogin(context, offer);
  if (isStop(login)) return { ...facts, refusal: login };
  const account = accountOf(offer.credential, login);
  const { network, stop } = await verifyNetwork(context, account, names, groupsOf(facts));
  const previewed = { ...facts, login, account, network, answers: { ...facts.answers } };
  const loginInputs = loginInputsOf(previewed);
  if (stop || !loginInputs) return { ...facts, refusal: stop };
  const clientLogin = await chooseLogin(context, loginInputs);
  if (isStop(clientLogin)) return { ...facts, refusal: clientLogin };
  previewed.clientLogin = clientLogin;
  const accepted = { ...loginInputs, method: clientLogin.method };
  for (const [relation, before] of Object.entries(facts.answers)) {
    previewed.answers[relation] = wantedAnswer(accepted, relation, before) ?? before;
  }
  return previewed;
}

export async function observe(context: ReadContext): Promise<Facts> {
  const { appState, config, secrets } = context;
  const offer = readOffer(context);
  const names = readNames(config, context.unit.application);
  const identityOption = readOption(context);
  const account = readAccount(context, offer, appState.login);
  const requests = readClients(context.relations.clients);
  const { clients, problems, notes } = admit(context, requests.clients, isStop(account) ? undefined : account);
  const facts: Facts = {
    refusal: [account, names, identityOption, offer].find(isStop),
    offer: isStop(offer) || isStop(account) ? undefined : offer,
    untrusted: lacksTrust(context),
    names: isStop(names) ? undefined : names,
    verifyNetwork: config['verify-network'],
    identityOption: isStop(identityOption) ? undefined : identityOption,
    clientLogin: appState.clientLogin,
    clients,
    clientProblems: [...requests.problems, ...problems],
    notes: [...notes, ...balancerNotes(context), ...idleOptions(context)],
    orders: context.unit.leader ? readOrders(context) : [],
    login: appState.login,
    account: isStop(account) ? undefined : account,
    network: appState.network,
    answers: appState.answers ?? {},
    secrets: { [ACCOUNT_SECRET]: secrets.owned(ACCOUNT_SECRET), [CLIENT_SECRET]: secrets.owned(CLIENT_SECRET) },
  };
  return context.preview ? previewFacts(context, facts) : facts;
}
