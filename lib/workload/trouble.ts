import type { MachineError } from '../plan/machine.js';
import { blocked, type Stop } from '../plan/outcome.js';

const RETRY_SECONDS = 60;

/** What the unit shows while its machine cannot do something. */
export const machineTrouble = ({ message }: MachineError): Stop =>
  blocked(`${message}; trying again every minute`, RETRY_SECONDS);
