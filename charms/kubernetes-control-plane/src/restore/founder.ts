import type { Context } from 'charmkit';
import type { ControlPlane } from '../declaration.js';
import { isLeaving } from '../leaving.js';

/** A unit that is being removed runs no step. One that has founded the new etcd by then stays until others have the data. */
export function hasLostFounder(context: Context<ControlPlane>): boolean {
  const { open, number } = context.appState.restore ?? {};
  if (!open) return false;
  const status = context.goalState().units[open.founder]?.status;
  if (status === undefined) return true;
  return isLeaving(status) && context.relations.peer[0]?.bagOf(open.founder).data['etcd-restore'] !== number;
}
