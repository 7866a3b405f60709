import { blocked, TemplateError, waiting, isStop, type Stop } from 'charmkit';
import type { ApiResult, KubernetesApi } from '../api.js';
import type { Clock } from './clock.js';

/** What work on the objects of a cluster needs. */
export interface Cluster {
  api: KubernetesApi;
  clock: Clock;
}

/** Pods get ready in seconds. Waiting for them inside the hook would hold up everything else on the machine. */
const WAITING_RETRY_SECONDS = 3;

export const notYet = (message: string): Stop => waiting(message, WAITING_RETRY_SECONDS);

class RequestFailed extends Error {
  constructor(readonly stop: Stop) {
    super(stop.message);
  }
}

/**
 * The value of a request. A failure throws, and `withTitle` turns it into a `Stop`. `action` follows "cannot" in the
 * message.
 */
export function must<T>(result: ApiResult<T>, action: string): T {
  if (result.ok) return result.value;
  const message = `cannot ${action}: ${result.message}`;
  throw new RequestFailed(result.transient ? notYet(message) : blocked(message));
}

/** Runs work that uses `must`, and puts the title before the message of whatever stopped it. */
export async function withTitle<T>(title: string, work: () => Promise<T | Stop>): Promise<T | Stop> {
  const outcome = await work().catch((error: unknown) => {
    if (error instanceof RequestFailed) return error.stop;
    if (error instanceof TemplateError) return blocked(error.message);
    throw error;
  });
  return isStop(outcome) ? { ...outcome, message: `${title}: ${outcome.message}` } : outcome;
}
