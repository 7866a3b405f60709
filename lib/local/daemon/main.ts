// The controller. `juju-local bootstrap` starts it in private namespaces, and `destroy-controller` kills it.
import { createAzure, createTls, serveAzure } from '../azure/index.js';
import { Home } from '../home.js';
import { BRIDGE_ADDRESS, openMachineHost } from '../machines/index.js';
import { serveController } from './server.js';

// Machines inherit the mask, and a system's files must not depend on the shell that ran bootstrap.
process.umask(0o022);

const home = Home.fromEnvironment(process.env);
const azure = createAzure({ host: BRIDGE_ADDRESS });
const tls = await createTls(azure);
await serveAzure(azure, tls);
await serveController(home, { host: openMachineHost(home.machines), azure, certificate: tls.cert });
