import type { Context } from 'charmkit';
import type { ControlPlane } from './declaration.js';
import { isLeaving } from './leaving.js';
import type { ControlPlanePart, Input } from './types.js';

export interface Peer {
  unit: string;
  address: string;
  publicAddress?: string;
  nodeName: string;
  voter: boolean;
  /** It has been a voter, and is on its way back. */
  rejoining: boolean;
}

/** The peers that have published their address, as far as this unit's hooks have seen. */
export function peersOf({ relations }: Pick<Input, 'relations'>): Peer[] {
  return (relations.peer[0]?.units ?? []).flatMap(({ name, data }) =>
    data.address === undefined
      ? []
      : {
          unit: name,
          address: data.address,
          publicAddress: data['public-address'],
          nodeName: data['node-name'] ?? '',
          voter: data['etcd-voter'] ?? false,
          rejoining: data['etcd-rejoining'] ?? false,
        },
  );
}

/**
 * The application's units that are not being removed, from the goal state. Only this may decide a removal, since a
 * unit's view of its peers can lag.
 */
export function stayingUnits(context: Pick<Context<ControlPlane>, 'goalState'>): string[] {
  return Object.entries(context.goalState().units).flatMap(([unit, { status }]) => (isLeaving(status) ? [] : unit));
}

export function peerPart({ relations, state, facts: { host, ownMember, backup, rotation } }: Input): ControlPlanePart {
  const unit = {
    address: host.address,
    'public-address': state.publicAddress === host.address ? undefined : state.publicAddress,
    'node-name': host.nodeName,
    'etcd-voter': ownMember?.voter || undefined,
    'etcd-rejoining': ownMember?.rejoining,
    'etcd-restore': backup.ownRestore.data,
    'etcd-keys': rotation.foundKeys,
    rotation: state.rotationStamp,
  };
  return { publish: relations.peer.map((relation) => relation.publish({ unit })) };
}
