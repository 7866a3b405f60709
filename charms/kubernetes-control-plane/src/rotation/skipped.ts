// What a rotation cannot do without a control-plane unit that the operator has told it to skip.
import { blocked, type Context, type Stop } from 'charmkit';
import { API_PORT, httpsUrl, LOCAL_API } from '../../../shared/kubernetes/paths.js';
import type { ControlPlane } from '../declaration.js';
import { takeCensus } from '../etcd/census.js';
import type { StepContext } from '../types.js';
import { stampOf, type Rotation } from './stages.js';
import { stampsOf } from './units.js';

const TIMEOUT_MS = 3000;
const RECHECK_SECONDS = 30;
/** Any other failure, such as a certificate that is not trusted, comes from a server that runs. */
const SILENCE = /ECONNREFUSED|EHOSTUNREACH|EHOSTDOWN|ENETUNREACH|ETIMEDOUT|^no answer/;

/** The skipped control-plane units that Juju still has, with their stamps. */
export const skippedPlanes = (context: Context<ControlPlane>, { skip }: Rotation): [string, string | undefined][] =>
  [...stampsOf(context, { what: ['encryption-key'] })].filter(([unit]) => skip.includes(unit));

/** A unit's agent can be down while its API server runs, and stores Secrets under the key that the others will drop. */
export async function awaitOldWriters(context: StepContext, change: Rotation): Promise<Stop | undefined> {
  const switched = (['switch', 'renew', 'drop'] as const).map((phase) => stampOf({ ...change, phase }));
  for (const [unit, stamp = ''] of skippedPlanes(context, change)) {
    const address = context.relations.peer[0]?.bagOf(unit).data.address;
    const server = unit === context.unit.name ? LOCAL_API : address && httpsUrl(address, API_PORT);
    if (switched.includes(stamp) || !server) continue;
    const { status, body } = await context.machine.request({ url: `${server}/livez`, timeoutMs: TIMEOUT_MS });
    if (status === 0 && SILENCE.test(body)) continue;
    const problem = `${unit} is skipped, but its API server answers, and writes with the old key`;
    return blocked(`${problem}; stop that machine, or remove it`, RECHECK_SECONDS);
  }
  return undefined;
}

/** Every member restarts for etcd's CA. A skipped one is no help with the quorum: if it runs, the switch cuts it off. */
export function quorumAtStake(
  context: StepContext,
  { what, skip }: Pick<Rotation, 'what' | 'skip'>,
): string | undefined {
  if (!what.includes('etcd-ca')) return undefined;
  const voters = takeCensus(context).flatMap(({ name, mayHoldData }) => (mayHoldData ? name : []));
  const skipped = voters.filter((unit) => skip.includes(unit));
  if (skipped.length === 0 || voters.length - skipped.length - 1 > voters.length / 2) return undefined;
  const problem = `without ${skipped.join(', ')}, etcd would lose its quorum at each restart for etcd-ca`;
  return `${problem}; bring it back, or first remove it with --force`;
}
