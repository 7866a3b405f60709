export { CA_PATH, cloudCredential, machineEnvironment, realMachineEnvironment } from './access.js';
export { handle, respond, servesUrl } from './handler.js';
export {
  addMachine,
  attachIdentity,
  clearFaults,
  createAzure,
  createIdentity,
  createNsg,
  createSubnet,
  deleteSubnet,
  injectFault,
  removeMachine,
  restoreAzure,
  setPassword,
  show,
} from './operations.js';
export type { AzureOptions, AzureSummary } from './operations.js';
export { setRights } from './rights.js';
export { createTls, serveAzure } from './server.js';
export type { AzureTls } from './server.js';
export { AzureError } from './state.js';
export type { Azure, Fault, LoggedRequest } from './state.js';
