// What a client of the integrator needs. None of it loads the Azure SDK.
export { cloudConfig } from './cloud-config.js';
export type { Login, Network } from './cloud-config.js';
export { providerId, readInstance } from './metadata.js';
export type { Instance } from './metadata.js';
