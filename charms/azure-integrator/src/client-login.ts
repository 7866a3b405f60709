// How the clients log in to Azure: each VM with a managed identity of its own, or all as the service principal.
import { digest, isStop, refuse, type Stop } from 'charmkit';
import { KUBERNETES_IDENTITY_VARIABLE, isAzureStack } from '../../shared/azure/account.js';
import type { Account } from '../../shared/azure/account.js';
import { AzureFailure, attempt } from '../../shared/azure/failure.js';
import { lackForIdentities } from '../../shared/azure/rights.js';
import { decodeResponse } from '../../shared/interfaces/azure-integration.js';
import type { Client } from './clients.js';
import type { AcceptedNetwork, Answer, ClientLogin, LoginMethod, Observing, Wish } from './declaration.js';
import { rolesOf } from './grant.js';
import { needsOf } from './needs.js';
import { connect, routeOf, stopFor } from './session.js';

const OPTION = 'managed-identity';
const WISHES: readonly Wish[] = ['auto', 'true', 'false'];

/** All that the choice depends on. */
export interface Situation {
  wish: Wish;
  account: Account;
  network: AcceptedNetwork;
  clients: Client[];
}

/** Why the clients cannot have managed identities. */
interface Obstacle {
  reason: string;
  remedy: string;
}

/** Not an `option.choice`: that gives way to its default when mistyped, and `auto` could then move the clients. */
export function readOption({ config, unit }: Observing): Wish | Stop {
  const value = config[OPTION];
  const wish = WISHES.find((each) => each === (value.trim().toLowerCase() || 'auto'));
  const remedy = `set another with: juju config ${unit.application} ${OPTION}=auto`;
  return wish ?? refuse({ option: OPTION, value, rule: 'it must be auto, true or false', remedy });
}

/** Under `auto` the credential has its say. One with no password leaves no choice. */
export function wishOf(option: Wish, { credential }: Account): Wish {
  if (credential.identityPath) return 'true';
  return option === 'auto' && credential.managedIdentity !== undefined ? `${credential.managedIdentity}` : option;
}

/** The method of the clients that have been served, if there are any. */
export function methodInUse(answers: Pick<Answer, 'completed' | 'useManagedIdentity'>[]): LoginMethod | undefined {
  const answer = answers.find(({ completed }) => Object.keys(completed).length > 0);
  return answer && (answer.useManagedIdentity ? 'managed-identity' : 'service-principal');
}

const runsKubernetes = ({ charm }: Client): boolean => /^(kubernetes-|azure-cloud-provider$)/.test(charm);

export function basisOf({ wish, account, network, clients }: Situation): string {
  const { applicationId, identityPath } = account.credential;
  const groups = Object.keys(network.places).sort();
  return digest([wish, applicationId, identityPath, groups, clients.length > 0, clients.some(runsKubernetes)]);
}

/** Whether this client's programs would look for a token where this machine says that there is none. */
export function cannotUseIdentity({ machine }: Observing, client: Client): boolean {
  return runsKubernetes(client) && machine.environment(KUBERNETES_IDENTITY_VARIABLE) === 'false';
}

export const NO_IDENTITY_HERE = 'Kubernetes cannot use a managed identity on these machines';

async function missingRight(
  context: Observing,
  { account, network, clients }: Situation,
): Promise<Obstacle | undefined> {
  const arm = await connect(routeOf(context), account);
  const needs = needsOf(clients, network.names, account, 'managed-identity');
  // A preview makes no role.
  const grants = context.preview ? [] : [...needs.values()].flatMap((need) => need.grants);
  const lack = await lackForIdentities(arm, rolesOf(context, arm), Object.keys(network.places), grants);
  return lack && { reason: `the credential cannot ${lack.ability}`, remedy: `allow it with: ${lack.command}` };
}

export async function findObstacle(context: Observing, situation: Situation): Promise<Obstacle | Stop | undefined> {
  const { wish, account, clients } = situation;
  const lack = await attempt(() => missingRight(context, situation));
  if (lack instanceof AzureFailure) return stopFor("check the credential's rights", lack);
  if (lack) return lack;
  if (clients.some((client) => cannotUseIdentity(context, client))) {
    return { reason: NO_IDENTITY_HERE, remedy: `${KUBERNETES_IDENTITY_VARIABLE} is false in /etc/environment` };
  }
  if (wish !== 'auto' || !(await isAzureStack(context.machine, account))) return undefined;
  return { reason: 'this cloud is taken for Azure Stack', remedy: '' };
}

function refusal({ config, unit }: Observing, { account }: Situation, { reason, remedy }: Obstacle): Stop {
  if (account.credential.identityPath) {
    const rule = `it has no password, so clients need managed identities, and ${reason}`;
    return refuse({ option: 'the credential', rule, remedy });
  }
  const byOption = config[OPTION].trim().toLowerCase() === 'true';
  return refuse({
    option: byOption ? OPTION : `the credential's ${OPTION}`,
    value: true,
    rule: reason,
    remedy: `${remedy}; or use the service principal: juju config ${unit.application} ${OPTION}=false`,
  });
}

/** What the Python charm published counts too. */
function runningMethod({ appState, relations }: Observing): LoginMethod | undefined {
  const answers = relations.clients.flatMap(({ id, own }) => {
    const recorded = appState.answers?.[id];
    const response = recorded ? undefined : decodeResponse(own.data);
    return recorded ?? (response ? { ...response.login, completed: response.completed } : []);
  });
  return methodInUse(answers);
}

/** Clients that run are moved only when the operator's wish changes, never because the credential's rights did. */
export async function chooseLogin(context: Observing, situation: Situation): Promise<ClientLogin | Stop> {
  const { wish } = situation;
  const chosen = { wish, basis: basisOf(situation) };
  if (wish === 'false') return { ...chosen, method: 'service-principal' };
  const running = runningMethod(context);
  const before = running && (context.appState.clientLogin ?? { wish: 'auto', method: running });
  if (before && (wish === 'auto' ? before.wish === 'auto' : before.method === 'managed-identity')) {
    return { ...before, ...chosen };
  }
  const obstacle = await findObstacle(context, situation);
  if (!obstacle) return { ...chosen, method: 'managed-identity' };
  if (isStop(obstacle)) return obstacle;
  if (wish === 'true') return refusal(context, situation, obstacle);
  return { ...chosen, method: 'service-principal', reason: obstacle.reason };
}

/** For the status. */
export function describeLogin(method: LoginMethod, reason?: string): string {
  if (method === 'managed-identity') return 'clients use managed identities';
  return `clients use the service principal${reason ? ` (${reason})` : ''}`;
}
