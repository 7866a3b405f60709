// How the clients log in to Azure: each VM with a managed identity of its own, or all as the service principal.
import { digest, isStop, refuse, type Stop } from 'charmkit';
import { KUBERNETES_IDENTITY_VARIABLE, isAzureStack, type Account } from '../../shared/azure/account.js';
import { AzureFailure, attempt } from '../../shared/azure/failure.js';
import { lackForIdentities } from '../../shared/azure/rights.js';
import { decodeResponse } from '../../shared/interfaces/azure-integration.js';
import type { Client } from './clients.js';
import type { AcceptedNetwork, Answer, ClientLogin, LoginMethod, ReadContext, IdentityOption } from './declaration.js';
import { rolesOf } from './grant.js';
import { needsByHolder } from './needs.js';
import { connect, routeOf, stopFor } from './connection.js';

const OPTION = 'managed-identity';
const OPTION_VALUES: readonly IdentityOption[] = ['auto', 'true', 'false'];

/** Everything that the choice of login method depends on. */
export interface LoginInputs {
  wish: IdentityOption;
  account: Account;
  network: AcceptedNetwork;
  clients: Client[];
}

/** Why the clients cannot have managed identities. */
interface Obstacle {
  reason: string;
  remedy: string;
}

/**
 * This is not an `option.choice`, which falls back to its default when mistyped. Falling back to `auto` could change
 * how the clients log in.
 */
export function readOption({ config, unit }: ReadContext): IdentityOption | Stop {
  const value = config[OPTION];
  const wish = OPTION_VALUES.find((each) => each === (value.trim().toLowerCase() || 'auto'));
  const remedy = `set another with: juju config ${unit.application} ${OPTION}=auto`;
  return wish ?? refuse({ option: OPTION, value, rule: 'it must be auto, true or false', remedy });
}

/**
 * Combines the option with the credential. Under `auto`, the credential's own `managed-identity` key decides. A
 * credential with no password forces managed identities.
 */
export function effectiveOption(option: IdentityOption, { credential }: Account): IdentityOption {
  if (credential.identityPath) return 'true';
  return option === 'auto' && credential.managedIdentity !== undefined ? `${credential.managedIdentity}` : option;
}

/** The method of the clients that have been served, if there are any. */
export function methodInUse(answers: Pick<Answer, 'completed' | 'useManagedIdentity'>[]): LoginMethod | undefined {
  const answer = answers.find(({ completed }) => Object.keys(completed).length > 0);
  return answer && (answer.useManagedIdentity ? 'managed-identity' : 'service-principal');
}

const runsKubernetes = ({ charm }: Client): boolean => /^(kubernetes-|azure-cloud-provider$)/.test(charm);

export function basisOf({ wish, account, network, clients }: LoginInputs): string {
  const { applicationId, identityPath } = account.credential;
  const groups = Object.keys(network.places).sort();
  return digest([wish, applicationId, identityPath, groups, clients.length > 0, clients.some(runsKubernetes)]);
}

/**
 * Whether the client runs Kubernetes, and this machine says that Kubernetes cannot get a managed identity's token here.
 */
export function cannotUseIdentity({ machine }: ReadContext, client: Client): boolean {
  return runsKubernetes(client) && machine.environment(KUBERNETES_IDENTITY_VARIABLE) === 'false';
}

export const NO_IDENTITY_HERE = 'Kubernetes cannot use a managed identity on these machines';

async function missingRight(
  context: ReadContext,
  { account, network, clients }: LoginInputs,
): Promise<Obstacle | undefined> {
  const arm = await connect(routeOf(context), account);
  const needs = needsByHolder(clients, network.names, account, 'managed-identity');
  // Checking the roles creates the custom ones, which a preview must not do.
  const grants = context.preview ? [] : [...needs.values()].flatMap((need) => need.grants);
  const lack = await lackForIdentities(arm, rolesOf(context, arm), Object.keys(network.places), grants);
  return lack && { reason: `the credential cannot ${lack.ability}`, remedy: `allow it with: ${lack.command}` };
}

export async function findObstacle(
  context: ReadContext,
  loginInputs: LoginInputs,
): Promise<Obstacle | Stop | undefined> {
  const { wish, account, clients } = loginInputs;
  const lack = await attempt(() => missingRight(context, loginInputs));
  if (lack instanceof AzureFailure) return stopFor("check the credential's rights", lack);
  if (lack) return lack;
  if (clients.some((client) => cannotUseIdentity(context, client))) {
    return { reason: NO_IDENTITY_HERE, remedy: `${KUBERNETES_IDENTITY_VARIABLE} is false in /etc/environment` };
  }
  const isStack = wish === 'auto' && (await attempt(() => isAzureStack(context.machine, account)));
  // Running clients keep their login method, so a guess would stay for good.
  if (isStack instanceof AzureFailure) return stopFor(`choose between ${OPTION}=true and false`, isStack);
  return isStack ? { reason: 'this cloud is taken for Azure Stack', remedy: '' } : undefined;
}

function refusal({ config, unit }: ReadContext, { account }: LoginInputs, { reason, remedy }: Obstacle): Stop {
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

/** The login method that the clients use now, whether this charm or the Python charm published it. */
function runningMethod({ appState, relations }: ReadContext): LoginMethod | undefined {
  const answers = relations.clients.flatMap(({ id, own }) => {
    const recorded = appState.answers?.[id];
    const response = recorded ? undefined : decodeResponse(own.data);
    return recorded ?? (response ? { ...response.login, completed: response.completed } : []);
  });
  return methodInUse(answers);
}

/**
 * Running clients change their login method only when the operator asks for it, never because the credential's rights
 * have changed.
 */
export async function chooseLogin(context: ReadContext, loginInputs: LoginInputs): Promise<ClientLogin | Stop> {
  const { wish } = loginInputs;
  const chosen = { wish, basis: basisOf(loginInputs) };
  if (wish === 'false') return { ...chosen, method: 'service-principal' };
  const running = runningMethod(context);
  const before = running && (context.appState.clientLogin ?? { wish: 'auto', method: running });
  const staysAuto = wish === 'auto' && before?.wish === 'auto';
  const hasIdentities = wish === 'true' && before?.method === 'managed-identity';
  if (before && (staysAuto || hasIdentities)) return { ...before, ...chosen };
  const obstacle = await findObstacle(context, loginInputs);
  if (!obstacle) return { ...chosen, method: 'managed-identity' };
  if (isStop(obstacle)) return obstacle;
  if (wish === 'true') return refusal(context, loginInputs, obstacle);
  return { ...chosen, method: 'service-principal', reason: obstacle.reason };
}

export function describeLogin(method: LoginMethod, reason?: string): string {
  if (method === 'managed-identity') return 'clients use managed identities';
  return `clients use the service principal${reason ? ` (${reason})` : ''}`;
}
