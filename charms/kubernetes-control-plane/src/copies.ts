// The last working copy of a program is not restarted. The copies themselves are asked, since a unit's report can be
// five minutes old, and a unit that is powered off goes on reporting that it is healthy.
import type { MachineReader, Probe } from 'charmkit';
import type { Connection } from '../../shared/kubernetes/api.js';
import { httpsUrl, API_PORT } from '../../shared/kubernetes/paths.js';
import { ADMIN } from '../../shared/kubernetes/tokens.js';
import { accessOf, type ClusterIdentity } from './identity.js';
import { peersOf } from './peers.js';
import type { Input } from './types.js';

const HEALTH_PORTS = { 'kube-controller-manager': 10257, 'kube-scheduler': 10259 };
const TIMEOUT_MS = 3000;

export type Program = 'kube-apiserver' | keyof typeof HEALTH_PORTS;
type Login = Pick<Connection, 'ca' | 'token'>;

export interface Copies {
  login: Login;
  /** This unit's address. */
  own: string;
  others: readonly { unit: string; address: string }[];
}

/** A unit that is joining etcd for the first time has never run a copy, so a single unit need not wait for it. */
export function copiesOf(
  input: Pick<Input, 'relations' | 'facts'>,
  address: string,
  identity: ClusterIdentity,
): Copies {
  const others = peersOf(input).filter(({ voter, rejoining }) => voter || rejoining || input.facts.providers.store);
  return { login: accessOf(identity, ADMIN), own: address, others };
}

export async function isApiReady(machine: MachineReader, { ca, token }: Login, address: string): Promise<boolean> {
  const url = `${httpsUrl(address, API_PORT)}/readyz`;
  const headers = { authorization: `Bearer ${token}` };
  return (await machine.request({ url, headers, tls: { ca }, timeoutMs: TIMEOUT_MS })).status === 200;
}

/** The controller manager and the scheduler work only through their own unit's API server. */
async function works(machine: MachineReader, program: Program, login: Login, address: string): Promise<boolean> {
  if (!(await isApiReady(machine, login, address))) return false;
  if (program === 'kube-apiserver') return true;
  const url = `${httpsUrl(address, HEALTH_PORTS[program])}/healthz`;
  const { status, body } = await machine.request({ url, tls: { ca: login.ca }, timeoutMs: TIMEOUT_MS });
  // The machine is up, so silence is a firewall's, and says nothing against the program.
  return status === 0 ? !body.includes('ECONNREFUSED') : status < 500;
}

/** A unit's only copy, and a copy that does not work, may always be restarted. */
export function spareCopy(program: Program, { login, own, others }: Copies): Probe {
  return async (machine) => {
    if (others.length === 0) return undefined;
    for (const { address } of others) if (await works(machine, program, login, address)) return undefined;
    if (!(await works(machine, program, login, own))) return undefined;
    const units = others.map(({ unit }) => unit).join(', ');
    return `this unit has the last working ${program}; repair or remove ${units}`;
  };
}
