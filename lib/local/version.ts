/** The release of Juju that juju-local answers as. Clients and charms choose their features by it. */
export const JUJU_VERSION = '3.6.9';
export const ARCHITECTURE = process.arch === 'x64' ? 'amd64' : process.arch;
export const JUJU_BINARY_VERSION = `${JUJU_VERSION}-ubuntu-${ARCHITECTURE}`;
