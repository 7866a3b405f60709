import { blocked, waiting, type Stop } from 'charmkit';
import type { Account } from '../../shared/azure/account.js';
import type { Arm } from '../../shared/azure/arm.js';
import type { AzureFailure } from '../../shared/azure/failure.js';
import type { Route } from '../../shared/azure/transport.js';
import type { StepContext, ReadContext } from './declaration.js';

const BUDGET_SECONDS = 20;
const OUTAGE_RETRY_SECONDS = 30;

export function routeOf(context: ReadContext | StepContext): Route {
  const { machine, proxy } = context;
  const route = { machine, proxy, caCertificates: context.cloud()?.cacertificates ?? [] };
  if (context.preview || !('secondsLeft' in context))
    return { ...route, deadline: machine.monotonic() + BUDGET_SECONDS * 1000 };
  const seconds = Math.min(BUDGET_SECONDS, context.secondsLeft());
  return { ...route, deadline: machine.monotonic() + seconds * 1000, sleep: (ms) => context.machine.sleep(ms) };
}

/** The one place where the Azure SDK is loaded. */
export async function connect(route: Route, account: Account): Promise<Arm> {
  const { Arm } = await import('../../shared/azure/arm.js');
  return Arm.login(route, account);
}

/**
 * Turns a failure into a status that names its kind, so that nobody mistakes an outage or a missing right for a wrong
 * name.
 */
export function stopFor(doing: string, { kind, message, details }: AzureFailure, remedy?: string): Stop {
  if (kind === 'unfinished') return waiting(message);
  const start = `cannot ${doing}`;
  if (kind === 'unavailable') {
    return waiting(`${start} for now: ${message}; trying again`, details.retrySeconds ?? OUTAGE_RETRY_SECONDS);
  }
  if (details.remedy) return blocked(`${start}: ${message}; ${details.remedy}`);
  if (kind === 'rejected') return blocked(`${start}: Azure no longer accepts the credential (${message}); replace it`);
  if (kind !== 'forbidden') return blocked(`${start}: ${message}`);
  return blocked(`${start}: ${message}; give the credential that right${remedy ? `, or ${remedy}` : ''}`);
}
