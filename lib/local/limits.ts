/** The most units that one command or one application of a bundle may ask for: about what the machines' network holds. */
export const MACHINE_LIMIT = 250;
