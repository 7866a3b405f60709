import { blocked, TemplateError, waiting, type Machine, type Stop } from 'charmkit';
import type { ApiResult, KubernetesApi } from '../api.js';

export interface Session {
  api: KubernetesApi;
  clock: Pick<Machine, 'now' | 'sleep'>;
}

/** Pods get ready in seconds. Waiting for them inside the hook would hold up everything else on the machine. */
const WAITING_RETRY_SECONDS = 3;

export const notYet = (message: string): Stop => waiting(message, WAITING_RETRY_SECONDS);

class RequestFailed extends Error {
  constructor(readonly stop: Stop) {
    super(stop.message);
  }
}

/** The value of a request. A failure ends the work that `attempt` runs. `action` follows "cannot". */
export function must<T>(result: ApiResult<T>, action: string): T {
  if (result.ok) return result.value;
  const message = `cannot ${action}: ${result.message}`;
  throw new RequestFailed(result.transient ? notYet(message) : blocked(message));
}

/** Runs the work for one add-on, and puts its name before whatever stopped it. */
export async function attempt(addon: string, work: () => Promise<Stop | undefined>): Promise<Stop | undefined> {
  const stop = await work().catch((error: unknown) => {
    if (error instanceof RequestFailed) return error.stop;
    if (error instanceof TemplateError) return blocked(error.message);
    throw error;
  });
  return stop && { ...stop, message: `${addon}: ${stop.message}` };
}
