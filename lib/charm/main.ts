import { processBoundary } from '../juju/process-boundary.js';
import { ubuntuMachine } from '../workload/ubuntu/machine.js';
import type { Charm } from './definition.js';
import { dispatch } from './dispatch.js';

/** The entry point of a packed charm. */
export async function main(charm: Charm): Promise<void> {
  process.exitCode = await dispatch(charm, processBoundary, ubuntuMachine);
}
