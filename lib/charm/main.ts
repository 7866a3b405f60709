import { processBoundary } from '../juju/process-boundary.js';
import { ubuntuMachine } from '../workload/ubuntu/machine.js';
import type { Charm } from './definition.js';
import { dispatch } from './dispatch.js';

/** The entry point of a packed charm. */
export async function main(charm: Charm): Promise<void> {
  // A timer or a socket that the charm left open must not keep the machine's lock.
  process.exit(await dispatch(charm, processBoundary, ubuntuMachine));
}
