/** Every address is private to one controller's namespaces, so none can clash with the host's networks. */
export const BRIDGE_ADDRESS = '192.168.0.1';
export const MACHINE_NETWORK = '192.168.0.0/24';
export const POD_NETWORK = '10.1.0.0/16';
