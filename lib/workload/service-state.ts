import type { ServiceRecord } from './journal-format.js';

/**
 * - `new`: the charm has not started it.
 * - `starting`: it has been started, and has never been healthy.
 * - `healthy`: it passed its health check when it was last looked at.
 * - `unhealthy`: it has been healthy, and is now restarting or failing its check.
 * - `dead`: it has been healthy, and systemd is not running it.
 */
export type ServiceState = 'new' | 'starting' | 'healthy' | 'unhealthy' | 'dead';

export function serviceStateOf(record: Readonly<ServiceRecord> | undefined): ServiceState {
  if (!record) return 'new';
  if (!record.established) return 'starting';
  if (record.dead) return 'dead';
  return record.watch ? 'unhealthy' : 'healthy';
}

/** Others may depend on a service that has been healthy, so from then on a restart needs a turn. */
export const isInService = (state: ServiceState): boolean => state !== 'new' && state !== 'starting';

export const isDown = (state: ServiceState): boolean => state === 'unhealthy' || state === 'dead';
