/**
 * Machines made of Linux namespaces.
 *
 * Outside: `findObstacle`, `fetchBinaries`, `launchIsolated`, `isRunning`, `commandOnNetwork`, `teardown`.
 * In the launched process: `openMachineHost`.
 */
export { fetchBinaries } from './cache.js';
export { REAL_PROGRAMS_VARIABLE } from './go-programs.js';
export { openMachineHost } from './host.js';
export { commandInside, commandOnNetwork, isRunning, launchIsolated, teardown } from './isolation.js';
export { BRIDGE_ADDRESS, MACHINE_NETWORK, NO_CNI_VARIABLE, POD_NETWORK } from './network.js';
export { PACKAGES_VARIABLE } from './packages.js';
export { findObstacle } from './prerequisites.js';
export type * from './types.js';
