import { waiting, type Stop } from 'charmkit';
import { refOf, type KubeObject, type KubernetesApi } from '../../../shared/kubernetes/api.js';
import { nodeRef } from '../../../shared/kubernetes/nodes.js';
import { CHARM_TOKEN, nodeOfUser, OWNER, TOKEN_SECRETS, USER } from '../../../shared/kubernetes/tokens.js';

/**
 * In a new model, a unit has the name of one that ran on a lost machine. The leader takes that machine's token for this
 * unit's, so the unit removes the token and the Node itself.
 */
export async function removeFormerNode(api: KubernetesApi, unit: string, ownNode: string): Promise<Stop | void> {
  const retry = ({ message }: { message: string }): Stop => waiting(`waiting to remove a lost Node: ${message}`);
  const listed = await api.list(TOKEN_SECRETS, { labelSelector: CHARM_TOKEN });
  if (!listed.ok) return retry(listed);
  const nodeOf = ({ metadata }: KubeObject): string | undefined => nodeOfUser(metadata.annotations?.[USER] ?? '');
  const isOwn = ({ metadata }: KubeObject): boolean => metadata.annotations?.[OWNER] === unit;
  for (const token of listed.value.filter(isOwn)) {
    const node = nodeOf(token);
    if (node === undefined || node === ownNode) continue;
    const isReused = listed.value.some((other) => !isOwn(other) && nodeOf(other) === node);
    // The Node goes first, so that an interruption cannot leave it behind.
    for (const ref of [...(isReused ? [] : [nodeRef(node)]), refOf(token)]) {
      const deleted = await api.delete(ref);
      if (!deleted.ok) return retry(deleted);
    }
  }
}
